import type { Command, Option } from 'commander';
import { messageOf } from '../../sdk-ts/errors.js';
import { loadOnion } from '../../sdk-ts/onion/module.js';
import { MAX_PRICE } from '../../sdk-ts/wire/work.js';
import { throttled } from '../common/log.js';
import { type Field, readSettingsFile, readTable, readToml } from '../common/settings-file.js';
import { parseTextFile } from '../common/text-file.js';
import {
  type Address,
  absolutePath,
  address,
  torControl as controlAddress,
  directory,
  periodOption,
  socksOption,
  torControlOption,
  wholeNumber,
} from '../common/values.js';
import { parseAddressList } from '../directory/address-list.js';
import { checkKindFlags, type KindFlags, openKind } from '../directory/run.js';
import { DEFAULTS, MAX_CAPACITY } from '../directory/settings.js';
import { usageError } from '../gate/settings/sources.js';
import type { ControlAddress } from '../tor/control.js';
import { addAttestationFlags, tcbStatuses } from './attestation-flags.js';
import { say, stopSignal, untilStopped } from './terminal.js';

interface Flags extends KindFlags {
  listen: Address;
  data: string;
  capacity: number;
  price: number;
  periodMinutes: number;
  mirror?: string;
  torControl?: ControlAddress;
}

const MAX_LIST_BYTES = 4 * 1024 * 1024;

export function addDirectoryCommand(program: Command): void {
  const serving = program
    .command('directory')
    .description('hold onion descriptors, and serve them without learning which is asked for')
    .option('--config <file>', 'a TOML file with a key for each flag; flags win over it')
    .option('--listen <host:port>', 'where tor or a gate sends clients', address)
    .option('--data <folder>', 'where to keep the records')
    .option('--capacity <n>', 'the most records', wholeNumber(1, MAX_CAPACITY), DEFAULTS.capacity)
    .option(
      '--price <effort>',
      'the work for the last free slot; 0 is free',
      wholeNumber(0, MAX_PRICE),
      DEFAULTS.price,
    )
    .option('--mirror <file>', 'addresses, one a line, to reserve slots for and keep fresh')
    .addOption(torControlOption("tor's control port, through which to fetch those addresses"))
    .option('--ring <file>', "a ring's signed list, to serve as one of its members")
    .option('--member <url>', "this directory's URL in that list, with #ring=KEY", (text) =>
      directory(text),
    )
    .addOption(socksOption("Tor's SOCKS port, to reach the ring's other members"))
    .option('--enclave <command>', 'answer inside the enclave that this command starts')
    .option('--collateral <file>', "Intel's collateral for this machine, as JSON")
    .addOption(periodOption())
    .action(async (_flags, command: Command) => run(await withConfig(command)));
  addAttestationFlags(serving);
}

/** Unlike a gate it reads no variables, since both may run in one environment. */
async function withConfig(command: Command): Promise<Flags> {
  const options = command.options.filter((option) => option.name() !== 'config');
  const fields = new Map(options.map((option) => [option.name(), fieldFor(option)]));
  const file: string | undefined = command.getOptionValue('config');
  const read = (text: string, base: string) =>
    readToml(text, (table) => readTable(table, fields, { base }));
  const inFile = file === undefined ? {} : await readSettingsFile(file, read);
  for (const option of options) {
    const [name, value] = [option.attributeName(), inFile[option.name()]];
    if (value !== undefined && command.getOptionValueSource(name) !== 'cli') {
      command.setOptionValue(name, value);
    }
  }
  const { config: _, ...flags } = command.opts<Flags & { config?: string }>();
  for (const name of ['listen', 'data'] as const) {
    if (!flags[name]) throw usageError(`required option '--${name}' not specified`);
  }
  return flags;
}

function fieldFor(option: Option): Field {
  if (option.name() === 'tor-control') return { parse: controlAddress };
  if (option.isBoolean()) return { parse: trueOrFalse };
  if (option.name() === 'allow-tcb') return { parse: (text) => tcbStatuses(text), isList: true };
  if (/<(file|folder)>/.test(option.flags)) return { parse: absolutePath };
  return { parse: (text) => option.parseArg?.(text, undefined) ?? text };
}

function trueOrFalse(text: string): boolean {
  if (text === 'true' || text === 'false') return text === 'true';
  throw new Error('It must be true or false.');
}

async function run({ mirror, torControl, ...flags }: Flags): Promise<void> {
  if (torControl && mirror === undefined) {
    throw usageError('--tor-control has no use without --mirror');
  }
  checkKindFlags(flags, mirror !== undefined);
  const [{ refreshMsFor, runMirror }, { listen }, onion] = await Promise.all([
    import('../directory/mirror.js'),
    import('../common/http/listener.js'),
    loadOnion(),
  ]);
  const listed =
    mirror === undefined
      ? []
      : await parseTextFile(mirror, MAX_LIST_BYTES, (text) => parseAddressList(onion, text));
  if (mirror !== undefined && listed.length === 0) {
    say(`${mirror} lists no address, so no slot is reserved`);
  } else if (mirror !== undefined && !torControl) {
    say('without --tor-control, the listed addresses have their slots but are not fetched');
  }

  const log = throttled(say);
  const { publish, lost, ...server } = await openKind({ ...flags, listed }, log);
  // Only now, so that Ctrl-C ends a long start at once.
  const stop = AbortSignal.any([stopSignal(), lost]);
  try {
    const listener = await listen(server.handle, { ...flags.listen, log }).catch(
      (cause: unknown) => {
        throw new Error(`cannot listen: ${messageOf(cause)}`, { cause });
      },
    );
    say(
      `directory listening on http://${listener.address} with room for ${flags.capacity} records`,
    );
    if (torControl && publish) {
      const refreshMs = refreshMsFor(flags.periodMinutes);
      await runMirror(
        { addresses: listed, torControl, directory: { publish }, log, refreshMs },
        stop,
      );
    }
    await untilStopped(stop);
    await listener.close();
    lost.throwIfAborted();
  } finally {
    await server.close();
  }
}
