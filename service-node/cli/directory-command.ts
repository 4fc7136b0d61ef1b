import type { Command } from 'commander';
import { messageOf, PosternError } from '../../sdk-ts/errors.js';
import { loadOnion } from '../../sdk-ts/onion/module.js';
import { MAX_PRICE } from '../../sdk-ts/wire/work.js';
import { parseAddressList } from '../directory/address-list.js';
import { DEFAULTS, MAX_CAPACITY } from '../directory/settings.js';
import { throttled } from '../log.js';
import { parseTextFile } from '../text-file.js';
import type { ControlAddress } from '../tor/control.js';
import { type Address, address, periodOption, torControlOption, wholeNumber } from './arguments.js';
import { say, stopSignal, untilStopped } from './terminal.js';

interface Flags {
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
  program
    .command('directory')
    .description('hold onion descriptors, and serve them without learning which is asked for')
    .requiredOption('--listen <host:port>', 'where tor or a gate sends clients', address)
    .requiredOption('--data <folder>', 'where to keep the records')
    .option('--capacity <n>', 'the most records', wholeNumber(1, MAX_CAPACITY), DEFAULTS.capacity)
    .option(
      '--price <effort>',
      'the work for the last free slot; 0 is free',
      wholeNumber(0, MAX_PRICE),
      DEFAULTS.price,
    )
    .option('--mirror <file>', 'addresses, one a line, to reserve slots for and keep fresh')
    .addOption(torControlOption("tor's control port, through which to fetch those addresses"))
    .addOption(periodOption())
    .action(run);
}

async function run({ mirror, torControl, ...flags }: Flags): Promise<void> {
  if (torControl && mirror === undefined) {
    throw new PosternError('invalid-argument', '--tor-control has no use without --mirror');
  }
  // Loaded here, so that the client commands start without the store's native code.
  const [{ openDirectory }, { refreshMsFor, runMirror }, { listen }, onion] = await Promise.all([
    import('../directory/directory.js'),
    import('../directory/mirror.js'),
    import('../gate/listener.js'),
    loadOnion(),
  ]);
  const listed =
    mirror === undefined
      ? []
      : await parseTextFile(mirror, MAX_LIST_BYTES, (text) => parseAddressList(onion, text));
  if (mirror !== undefined && !torControl) {
    say('without --tor-control, the listed addresses have their slots but are not fetched');
  }

  const log = throttled(say);
  const directory = await openDirectory({ ...flags, listed }, log);
  // Only now, so that Ctrl-C ends a long start at once.
  const stop = stopSignal();
  try {
    const listener = await listen(directory.handle, { ...flags.listen, log }).catch(
      (cause: unknown) => {
        throw new Error(`cannot listen: ${messageOf(cause)}`, { cause });
      },
    );
    say(
      `directory listening on http://${listener.address} with room for ${flags.capacity} records`,
    );
    if (torControl) {
      const refreshMs = refreshMsFor(flags.periodMinutes);
      await runMirror({ addresses: listed, torControl, directory, log, refreshMs }, stop);
    }
    await untilStopped(stop);
    await listener.close();
  } finally {
    await directory.close();
  }
}
