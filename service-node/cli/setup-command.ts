import { createInterface } from 'node:readline';
import { type Command, Option } from 'commander';
import { escapeControls } from '../../sdk-ts/common/text.js';
import { invalid } from '../../sdk-ts/errors.js';
import type { Endpoint } from '../common/http/endpoint.js';
import { say } from '../common/log.js';
import { absolutePath, endpoint, wholeNumber } from '../common/values.js';
import { print } from './terminal.js';

interface Flags {
  torrc?: string;
  yes?: boolean;
  undo?: boolean;
  service?: string;
  port: number;
  tlsCert?: string;
  tlsKey?: string;
  socks?: Endpoint;
  wait: number;
  visit: boolean;
}

export function addSetupCommand(program: Command): void {
  const path = (text: string): string => absolutePath(text);
  const socks = (text: string): Endpoint => endpoint(text, '.', 9050);
  const notForUndo = ['port', 'tlsCert', 'tlsKey', 'socks', 'wait', 'visit'];
  program
    .command('setup')
    .description("put a gate before each web site of this host's tor, at the same address")
    .option('--torrc <file>', "tor's settings (default: those of the running tor)", path)
    .option('--yes', 'do not ask first')
    .addOption(new Option('--undo', 'take the gates out again').conflicts(notForUndo))
    .option('--service <folder>', 'only the service with this HiddenServiceDir', path)
    .option('--port <n>', "the onion address's port for HTTP", wholeNumber(1, 65_535), 80)
    .option('--tls-cert <file>', "the site's certificate, to guard port 443 too", path)
    .option('--tls-key <file>', "that certificate's private key", path)
    .option('--socks <address>', 'visit through this SOCKS port of another tor', socks)
    .option('--wait <seconds>', 'how long to try the visit', wholeNumber(1, 86_400), 300)
    .option('--no-visit', 'keep the gate without a visit through Tor')
    .action(run);
}

async function run(flags: Flags): Promise<void> {
  const { torrc, service, port, tlsCert: cert, tlsKey: key, socks, wait: seconds } = flags;
  if (!cert !== !key) throw invalid('--tls-cert and --tls-key go together');
  if (process.platform !== 'linux') throw new Error('setup works only on Linux');
  if (process.geteuid?.() !== 0) throw new Error("setup changes tor's settings, so run it as root");

  // Loaded here, so that the client commands start without the store's native code.
  const { setUp, undoSetup } = await import('../gate/setup/setup.js');
  const operator = {
    show: (lines: string[]) => print(...lines.map(escapeControls)),
    log: say,
    // Without a terminal, --undo is itself the answer.
    agree: flags.yes || (flags.undo && !process.stdin.isTTY) ? async () => {} : ask,
  };
  if (flags.undo) return undoSetup({ torrc, service }, operator);
  const certificate = cert && key ? { cert, key } : undefined;
  const visit = flags.visit && { socks, seconds };
  await setUp({ torrc, service, port, certificate, visit }, operator);
}

async function ask(): Promise<void> {
  if (!process.stdin.isTTY) {
    throw invalid('there is no terminal to ask at, so that was not done. Give --yes to agree');
  }
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await new Promise<string>((resolve) => {
    terminal.once('close', () => resolve('')).question('\nGo ahead? [y/N] ', resolve);
  });
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error('that was not done');
}
