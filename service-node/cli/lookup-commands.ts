import { type Command, Option } from 'commander';
import { platform } from '#platform';
import { messageOf } from '../../sdk-ts/errors.js';
import { DirectoryClient } from '../../sdk-ts/lookup/directory-client.js';
import { isForTests, parseDirectory } from '../../sdk-ts/lookup/directory-url.js';
import { publishDescriptor, storeAt } from '../../sdk-ts/lookup/publish.js';
import { loadOnion, parseAddress, withFreed } from '../../sdk-ts/onion/module.js';
import { MAX_DESCRIPTOR_FILE_BYTES } from '../../sdk-ts/wire/directory.js';
import { systemClock } from '../clock.js';
import { parseTextFile } from '../text-file.js';
import { directoriesOption, periodOption, socksOption } from './arguments.js';
import { parseClientAuth } from './client-auth.js';
import { descriptorIn } from './descriptor-file.js';
import { asJson, asText } from './lookup-report.js';
import { printable, reportWork, say } from './terminal.js';

interface PublishFlags {
  directory: URL[];
  socks?: string;
}

interface LookupFlags extends PublishFlags {
  periodMinutes: number;
  clientAuth?: string;
  json?: boolean;
  raw?: boolean;
}

const MAX_KEY_FILE_BYTES = 4096;

export function addLookupCommands(program: Command): void {
  program
    .command('publish')
    .description("hand an onion service's descriptor to directories")
    .argument('<file>', 'the descriptor, or - for standard input')
    .addOption(directoriesOption())
    .addOption(socksOption())
    .action(publish);

  program
    .command('lookup')
    .description('look an onion address up, without telling the directories which')
    .argument('<address>', 'the address, or a URL on it')
    .addOption(directoriesOption())
    .addOption(socksOption())
    .option('--client-auth <file>', "tor's .auth_private file, for a service that needs one")
    .addOption(periodOption())
    .option('--json', 'print the result as JSON')
    .addOption(new Option('--raw', "print only the descriptor's text").conflicts('json'))
    .action(printLookup);
}

async function publish(file: string, { directory, socks }: PublishFlags): Promise<void> {
  const { Descriptor } = await loadOnion();
  // Checked here first, so that a file named by mistake never leaves this computer.
  const { key, text } = await parseTextFile(file, 2 * MAX_DESCRIPTOR_FILE_BYTES, (saved) =>
    withFreed(Descriptor.fromText(descriptorIn(saved), systemClock()), (descriptor) => ({
      key: descriptor.blindedKey(),
      text: descriptor.text(),
    })),
  );
  const work = reportWork();
  const connect = (origin: URL): DirectoryClient =>
    new DirectoryClient(origin, platform.createTransport(socks), work);
  // A wrong proxy is no single directory's failure.
  platform.createTransport(socks);
  let failures = 0;
  for (const url of directory) {
    try {
      const missed = await storeAt(
        parseDirectory(url),
        key,
        { connect, clock: systemClock },
        (depot) => publishDescriptor(depot, text),
      );
      for (const error of missed) say(printable(messageOf(error)));
      process.stdout.write(`published to ${url}\n`);
    } catch (error) {
      if (directory.length === 1) throw error;
      failures++;
      say(printable(messageOf(error)));
    }
  }
  if (failures > 0)
    throw new Error(`${failures} of ${directory.length} directories do not have it`);
}

async function printLookup(pasted: string, flags: LookupFlags): Promise<void> {
  const { directory: directories, socks, periodMinutes, clientAuth } = flags;
  const address = parseAddress(await loadOnion(), pasted);
  const clientKey =
    clientAuth === undefined
      ? undefined
      : await parseTextFile(clientAuth, MAX_KEY_FILE_BYTES, (it) => parseClientAuth(it, address));
  const options = { directories, socks, periodMinutes, clientKey, ...reportWork() };
  for (const { origin } of directories.map(parseDirectory).filter(isForTests)) {
    say(`with allow=simulated or root=, ${origin.host} may be able to read this lookup`);
  }
  // Loaded here, so that a gate never loads PIR.
  const { lookup } = await import('../../sdk-ts/lookup/index.js');
  const result = await lookup(address, options);
  if (!flags.raw) {
    process.stdout.write(flags.json ? asJson(result) : asText(result));
    return;
  }

  for (const { url, outcome, detail, servers = [] } of result.directories) {
    if (detail !== null) say(printable(`${url} ${outcome}: ${detail}`));
    for (const liar of servers.filter((it) => it.outcome === 'lied')) say(`${liar.url} lied`);
  }
  if (result.descriptor === null) throw new Error('no directory has a descriptor for this address');
  // Safe on a terminal: it is written anew from numbers and base64.
  process.stdout.write(result.descriptor.text);
}
