import type { Command, Option } from 'commander';
import { invalid } from '../../sdk-ts/errors.js';
import { MAX_PRICE } from '../../sdk-ts/wire/work.js';
import { type Field, parseToml, readSettingsFile } from '../common/settings-file.js';
import * as values from '../common/values.js';
import type { DirectoryFlags } from '../directory/run.js';
import { DEFAULTS, MAX_CAPACITY } from '../directory/settings.js';
import { periodOption, socksOption, torControlOption, withAttestationFlags } from './options.js';

export function addDirectoryCommand(program: Command): void {
  const member = (text: string) => values.directory(text);
  const [capacity, price] = [values.wholeNumber(1, MAX_CAPACITY), values.wholeNumber(0, MAX_PRICE)];
  const serving = program
    .command('directory')
    .description('hold onion descriptors, and serve them without learning which is asked for')
    .option('--config <file>', 'a TOML file with a key for each flag; flags win over it')
    .option('--listen <host:port>', 'where tor or a gate sends clients', values.address)
    .option('--proxy-protocol', "expect tor's PROXY line, and share the queues by circuit")
    .option('--data <folder>', 'where to keep the records')
    .option('--capacity <n>', 'the most records', capacity, DEFAULTS.capacity)
    .option('--price <effort>', 'the work for the last free slot; 0 is free', price, DEFAULTS.price)
    .option('--mirror <file>', 'addresses, one a line, to reserve slots for and keep fresh')
    .addOption(torControlOption("tor's control port, through which to fetch those addresses"))
    .option('--ring <file>', "a ring's signed list, to serve as one of its members")
    .option('--member <url>', "this directory's URL in that list, with #ring=KEY", member)
    .addOption(socksOption("Tor's SOCKS port, to reach the ring's other members"))
    .option('--enclave <command>', 'answer inside the enclave that this command starts')
    .option('--collateral <file>', "Intel's collateral for this machine, as JSON")
    .addOption(periodOption())
    .action(async (_flags, command: Command) => {
      const flags = await withConfig(command);
      await (await import('../directory/run.js')).runDirectory(flags);
    });
  withAttestationFlags(serving);
}

/** Unlike a gate it reads no variables, since both may run in one environment. */
async function withConfig(command: Command): Promise<DirectoryFlags> {
  const options = command.options.filter((option) => option.name() !== 'config');
  const fields = Object.fromEntries(options.map((option) => [option.name(), fieldFor(option)]));
  const file: string | undefined = command.getOptionValue('config');
  const read = (text: string, base: string) => parseToml(text).read(fields, base);
  const inFile = file === undefined ? {} : await readSettingsFile(file, read);
  for (const option of options) {
    const [name, value] = [option.attributeName(), inFile[option.name()]];
    if (value !== undefined && command.getOptionValueSource(name) !== 'cli') {
      command.setOptionValue(name, value);
    }
  }
  const { config: _, ...flags } = command.opts<DirectoryFlags & { config?: string }>();
  for (const name of ['listen', 'data'] as const) {
    if (!flags[name]) throw invalid(`required option '--${name}' not specified`);
  }
  return flags;
}

function fieldFor(option: Option): Field {
  if (option.name() === 'tor-control') return { parse: values.torControl };
  if (option.isBoolean()) return { parse: values.trueOrFalse };
  if (option.name() === 'allow-tcb') return { parse: (it) => values.tcbStatuses(it), isList: true };
  if (/<(file|folder)>/.test(option.flags)) return { parse: values.absolutePath };
  return { parse: (text) => option.parseArg?.(text, undefined) ?? text };
}
