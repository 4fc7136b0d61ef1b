/** Flags that several commands share. */

import { type Command, InvalidArgumentError, Option } from 'commander';
import type { KeyCheckOptions } from '../../sdk-ts/client/client-factory.js';
import { invalid, messageOf } from '../../sdk-ts/errors.js';
import type { AttestationOptions } from '../../sdk-ts/net/directory-url.js';
import { MAX_PERIOD_MINUTES, PUBLIC_PERIOD_MINUTES } from '../../sdk-ts/onion/periods.js';
import type { RouteOptions } from '../../sdk-ts/relay/route.js';
import { parseVia, type Via } from '../../sdk-ts/relay/via.js';
import { isOnion } from '../../sdk-ts/wire/names.js';
import { cannotUse } from '../common/errors.js';
import { readSecretFile, writePrivateFile } from '../common/secret-file.js';
import { decodeText } from '../common/text-file.js';
import * as values from '../common/values.js';

type SiteOptions = RouteOptions & KeyCheckOptions & { origin: URL; socks: string | undefined };

export function torControlOption(description: string): Option {
  const parse = (text: string) => values.torControl(text);
  return new Option('--tor-control <address>', description).argParser(parse);
}

export function directoriesOption(parse = values.directory): Option {
  return new Option('--directory <url>', 'a directory; may be repeated')
    .argParser((text, earlier: URL[] | undefined) => values.directoryUrls(text, earlier, parse))
    .makeOptionMandatory();
}

export function periodOption(): Option {
  return new Option('--period-minutes <n>', "the length of Tor's time period, on a test network")
    .argParser(values.wholeNumber(1, MAX_PERIOD_MINUTES))
    .default(PUBLIC_PERIOD_MINUTES);
}

export function socksOption(description = "Tor's SOCKS port; an onion address needs it"): Option {
  return new Option('--socks <host:port>', description).argParser(values.socksAddress);
}

export function withAttestationFlags(command: Command): Command {
  const { allowTcb, allowSimulated, attestationRoot } = values.ATTESTATION_HELP;
  return command
    .option('--allow-tcb <statuses>', allowTcb, values.tcbStatuses)
    .option('--allow-simulated', allowSimulated)
    .option('--attestation-root <sha256>', attestationRoot, values.hex32);
}

/** The flags of a command that earns tokens from one site. */
export interface SiteFlags extends RouteFlags, AttestationOptions {
  directory?: URL[];
  periodMinutes: number;
}

export function withKeyCheckFlags(command: Command): Command {
  const option = directoriesOption().makeOptionMandatory(false);
  option.description = "check the site's keys at this directory; may be repeated";
  return withAttestationFlags(command.addOption(option).addOption(periodOption()));
}

export function siteOptions(origin: URL, flags: SiteFlags): SiteOptions {
  const { directory: directories, socks, periodMinutes } = flags;
  const route = routeOptions(flags);
  if (directories && !isOnion(origin.hostname)) {
    throw invalid('--directory has no use with a site that is no onion address');
  }
  return { origin, socks, directories, periodMinutes, ...route, ...values.attestationIn(flags) };
}

export interface RouteFlags {
  socks?: string;
  via?: Via;
  viaTokens?: string;
}

export function viaOption(what: string): Option {
  const description = `relays to ${what} through: an entry, with #relays=KEY`;
  return new Option('--via <url>', description).argParser((text) => {
    try {
      return parseVia(text);
    } catch (error) {
      throw new InvalidArgumentError(`It names no relays: ${messageOf(error)}.`);
    }
  });
}

/** Adds `--socks`, `--via` and `--via-tokens`. `what` completes "relays to ... through". */
export function withRouteFlags(command: Command, what: string): Command {
  const tokensHelp = "pay the entry with its site's tokens, one a line, and remove those used";
  return command
    .addOption(socksOption())
    .addOption(viaOption(what))
    .option('--via-tokens <file>', tokensHelp);
}

export function routeOptions({ via, viaTokens: file }: RouteFlags): RouteOptions {
  if (file === undefined) return { via: via?.url };
  if (!via) throw invalid('--via-tokens has no use without --via');
  return { via: via.url, takeToken: () => takeFrom(file).catch(cannotUse(file)) };
}

/** A token is removed from the file before it is spent, so that it is never offered twice. */
async function takeFrom(file: string): Promise<string | undefined> {
  const [first, ...rest] = await readSecretFile(file, tokensIn);
  if (first) await writePrivateFile(file, rest.map((token) => `${token}\n`).join(''));
  return first;
}

function tokensIn(bytes: Buffer): string[] {
  const tokens = decodeText(bytes).match(/\S+/g) ?? [];
  if (tokens.every((token) => /^[\w-]{64,512}={0,2}$/.test(token))) return tokens;
  throw new Error('it must hold tokens, one a line, and nothing else');
}
