import { type Command, Option } from 'commander';
import { invalid } from '../../sdk-ts/errors.js';
import type { Address } from '../../sdk-ts/net/address.js';
import { isOnion } from '../../sdk-ts/wire/names.js';
import { isLoopback } from '../common/http/endpoint.js';
import { address, endpoint, httpUrl, mustBe, wholeNumber } from '../common/values.js';
import type { ProxySettings } from '../proxy/proxy.js';
import { withPassword } from '../tor/credentials.js';
import {
  directoriesOption,
  periodOption,
  torControlOption,
  withAttestationFlags,
} from './options.js';

interface Flags extends Omit<ProxySettings, 'directories' | 'hsdirFallback' | 'earn'> {
  torPasswordFile?: string;
  directory?: URL[];
  hsdirFallback?: boolean;
  earn?: URL[];
}

export function addProxyCommand(program: Command): void {
  const command = program
    .command('proxy')
    .description('a SOCKS5 port for a patched tor: private lookups, and tokens in introductions')
    .addOption(
      new Option('--listen <host:port>', 'where browsers and curl connect, on loopback')
        .argParser(onLoopback)
        .default({ host: '127.0.0.1', port: 9060 }, '127.0.0.1:9060'),
    )
    .addOption(torControlOption("the patched tor's control port").makeOptionMandatory())
    .option('--tor-password-file <file>', "that port's password; or else set POSTERN_TOR_PASSWORD")
    .option('--socks <address>', 'its SOCKS port (default: the first that it names)', (text) =>
      endpoint(text),
    )
    .addOption(directoriesOption().makeOptionMandatory(false))
    .option('--hsdir-fallback', 'ask an HSDir for what no directory has, which shows it the visit')
    .option('--refresh-seconds <n>', 'how long a lookup is reused', wholeNumber(1, 3600), 120)
    .option('--earn <address>', 'keep tokens for this onion site; may be repeated', onionOrigins)
    .option(
      '--unchecked-keys',
      'spend under keys that no directory confirms, which could mark you',
      false,
    )
    .option('--data <folder>', 'keep those tokens on disk, which leaves a trace of the sites')
    .addOption(periodOption())
    .action(run);
  withAttestationFlags(command);
}

/** Whoever can connect can spend the tokens. */
function onLoopback(text: string): Address {
  const parsed = address(text);
  return isLoopback(parsed.host) ? parsed : mustBe('on loopback, such as 127.0.0.1:9060');
}

function onionOrigins(text: string, earlier: URL[] = []): URL[] {
  const { origin, hostname } = httpUrl(text);
  if (isOnion(hostname)) return [...earlier, new URL(origin)];
  return mustBe('an onion address, or a URL on one');
}

async function run(flags: Flags): Promise<void> {
  const { directory: directories = [], earn = [], hsdirFallback = false, data } = flags;
  if (directories.length === 0 && !hsdirFallback) {
    throw invalid("required option '--directory' or '--hsdir-fallback' not specified");
  }
  if (earn.length > 0 && directories.length === 0 && !flags.uncheckedKeys) {
    throw invalid('--earn needs a --directory to confirm the keys, or else --unchecked-keys');
  }
  if (data !== undefined && earn.length === 0) throw invalid('--data has no use without --earn');
  const torControl = (await withPassword(flags)) ?? flags.torControl;
  // Loaded here, so that a gate never loads PIR.
  const { runProxy } = await import('../proxy/proxy.js');
  await runProxy({ ...flags, torControl, directories, hsdirFallback, earn });
}
