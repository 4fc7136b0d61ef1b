import { type Command, Option } from 'commander';
import { platform } from '#platform';
import { escapeNonAscii } from '../../sdk-ts/common/text.js';
import { messageOf } from '../../sdk-ts/errors.js';
import { DirectoryClient } from '../../sdk-ts/lookup/directory-client.js';
import { publishDescriptor, storeAt } from '../../sdk-ts/lookup/publish.js';
import {
  type AttestationOptions,
  isForTests,
  parseDirectory,
} from '../../sdk-ts/net/directory-url.js';
import { parseClientAuth } from '../../sdk-ts/onion/client-key.js';
import { loadOnion, parseAddress, withFreed } from '../../sdk-ts/onion/module.js';
import { openRoute } from '../../sdk-ts/relay/route.js';
import { MAX_DESCRIPTOR_FILE_BYTES } from '../../sdk-ts/wire/directory.js';
import { systemClock } from '../common/clock.js';
import { say } from '../common/log.js';
import { parseSecretFile } from '../common/secret-file.js';
import { parseTextFile } from '../common/text-file.js';
import { attestationIn, directoryOrHidden } from '../common/values.js';
import { asJson, asText } from './lookup-report.js';
import {
  directoriesOption,
  periodOption,
  type RouteFlags,
  routeOptions,
  withAttestationFlags,
  withRouteFlags,
} from './options.js';
import { print, reportWork } from './terminal.js';

interface PublishFlags extends RouteFlags, AttestationOptions {
  directory: URL[];
}

interface LookupFlags extends PublishFlags {
  periodMinutes: number;
  clientAuth?: string;
  json?: boolean;
  raw?: boolean;
}

export function addLookupCommands(program: Command): void {
  const publishing = program
    .command('publish')
    .description("hand an onion service's descriptor to directories")
    .argument('<file>', 'the descriptor, or - for standard input')
    .addOption(directoriesOption(directoryOrHidden));
  withAttestationFlags(withRouteFlags(publishing, 'publish')).action(publish);

  const asking = program
    .command('lookup')
    .description('look an onion address up, without telling the directories which')
    .argument('<address>', 'the address, or a URL on it')
    .addOption(directoriesOption(directoryOrHidden));
  withRouteFlags(asking, 'ask')
    .option('--client-auth <file>', "tor's .auth_private file, for a service that needs one")
    .addOption(periodOption())
    .option('--json', 'print the result as JSON')
    .addOption(new Option('--raw', "print only the descriptor's text").conflicts('json'));
  withAttestationFlags(asking).action(printLookup);
}

async function publish(file: string, flags: PublishFlags): Promise<void> {
  const { directory, socks } = flags;
  const { Descriptor } = await loadOnion();
  // Checked here first, so that a file named by mistake never leaves this computer.
  const { key, text } = await parseTextFile(file, 2 * MAX_DESCRIPTOR_FILE_BYTES, (saved) =>
    withFreed(Descriptor.fromText(descriptorIn(saved), systemClock()), (descriptor) => ({
      key: descriptor.blindedKey(),
      text: descriptor.text(),
    })),
  );
  const work = reportWork();
  const createTransport = () => platform.createTransport(socks);
  const route = openRoute({ ...routeOptions(flags), ...work }, createTransport);
  const connect = (origin: URL, hidden?: string): DirectoryClient =>
    new DirectoryClient(origin, route.connect(origin, hidden), work);
  // A wrong proxy address fails here, once, and not as a failure of each directory.
  createTransport();
  const deps = { connect, clock: systemClock };
  const failures: unknown[] = [];
  for (const url of directory) {
    try {
      const missed = await storeAt(parseDirectory(url, flags), key, deps, (uploader) =>
        publishDescriptor(uploader, text),
      );
      for (const error of missed) say(escapeNonAscii(messageOf(error)));
      print(`published to ${url}`);
    } catch (error) {
      failures.push(error);
      if (directory.length > 1) say(escapeNonAscii(messageOf(error)));
    }
  }
  route.close();
  if (failures.length === 0) return;
  if (directory.length === 1) throw failures[0];
  throw new Error(`${failures.length} of ${directory.length} directories do not have it`);
}

async function printLookup(pasted: string, flags: LookupFlags): Promise<void> {
  const { directory: directories, socks, periodMinutes, clientAuth } = flags;
  const address = parseAddress(await loadOnion(), pasted);
  const clientKey =
    clientAuth === undefined
      ? undefined
      : await parseSecretFile(clientAuth, (it) => parseClientAuth(it, address));
  const options = { directories, socks, periodMinutes, clientKey, ...attestationIn(flags) };
  const route = routeOptions(flags);
  const forTests = directories.map((url) => parseDirectory(url, flags)).filter(isForTests);
  for (const { origin } of forTests) {
    const warning = `${origin.host} may be able to read this lookup`;
    say(`with --allow-simulated or --attestation-root, ${warning}`);
  }
  // Loaded here, so that a gate never loads PIR.
  const { lookup } = await import('../../sdk-ts/lookup/index.js');
  const result = await lookup(address, { ...options, ...route, ...reportWork() });
  if (!flags.raw) {
    process.stdout.write(flags.json ? asJson(result) : asText(result));
    return;
  }

  for (const { url, outcome, detail, servers = [] } of result.directories) {
    if (detail !== null) say(escapeNonAscii(`${url} ${outcome}: ${detail}`));
    for (const liar of servers.filter((it) => it.outcome === 'lied')) say(`${liar.url} lied`);
  }
  if (result.descriptor === null) throw new Error('no directory has a descriptor for this address');
  // Safe on a terminal: it is written anew from numbers and base64.
  process.stdout.write(result.descriptor.text);
}

/**
 * A saved descriptor without what editors, mail and tor's control port put around its lines.
 * Nothing can be misread by this: the signature is checked on what is left.
 */
export function descriptorIn(saved: string): string {
  const lines = saved.split(/[\r\n]+/).flatMap((line) => line.trim() || []);
  // The reply to GETINFO, or an HS_DESC_CONTENT event.
  if (/^[26]50\+/.test(lines[0] ?? '')) lines.shift();
  while (/^(\.|[26]50 OK)$/.test(lines.at(-1) ?? '')) lines.pop();
  if (lines.length === 0) throw new Error('it is empty');
  const count = lines.filter((line) => line.startsWith('hs-descriptor ')).length;
  if (count > 1) throw new Error(`it holds ${count} descriptors: give each a file of its own`);
  return `${lines.join('\n')}\n`;
}
