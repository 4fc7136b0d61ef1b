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
import {
  ATTESTATION_HELP,
  attestationIn,
  directory,
  directoryUrls,
  hex32,
  socksAddress,
  tcbStatuses,
  torControl,
  wholeNumber,
} from '../common/values.js';

export function torControlOption(description: string): Option {
  return new Option('--tor-control <address>', description).argParser((text) => torControl(text));
}

export function directoriesOption(parse = directory): Option {
  return new Option('--directory <url>', 'a directory; may be repeated')
    .argParser((text, earlier: URL[] | undefined) => directoryUrls(text, earlier, parse))
    .makeOptionMandatory();
}

export function periodOption(): Option {
  return new Option('--period-minutes <n>', "the length of Tor's time period, on a test network")
    .argParser(wholeNumber(1, MAX_PERIOD_MINUTES))
    .default(PUBLIC_PERIOD_MINUTES);
}

export function socksOption(description = "Tor's SOCKS port; an onion address needs it"): Option {
  return new Option('--socks <host:port>', description).argParser(socksAddress);
}

export function addAttestationFlags(command: Command): void {
  const { allowTcb, allowSimulated, attestationRoot } = ATTESTATION_HELP;
  command
    .option('--allow-tcb <statuses>', allowTcb, tcbStatuses)
    .option('--allow-simulated', allowSimulated)
    .option('--attestation-root <sha256>', attestationRoot, hex32);
}

export interface KeyCheckFlags extends AttestationOptions {
  directory?: URL[];
  periodMinutes: number;
}

export function withKeyCheckFlags(command: Command): Command {
  const option = directoriesOption().makeOptionMandatory(false);
  option.description = "check the site's keys at this directory; may be repeated";
  addAttestationFlags(command.addOption(option).addOption(periodOption()));
  return command;
}

export function keyCheckOptions(site: URL, flags: KeyCheckFlags): KeyCheckOptions {
  if (flags.directory && !isOnion(site.hostname)) {
    throw invalid('--directory has no use with a site that is no onion address');
  }
  return {
    directories: flags.directory,
    periodMinutes: flags.periodMinutes,
    ...attestationIn(flags),
  };
}

export interface ViaFlags {
  socks?: string;
  via?: Via;
  viaTokens?: string;
}

export function viaOption(what: string): Option {
  return new Option(
    '--via <url>',
    `relays to ${what} through: an entry, with #relays=KEY`,
  ).argParser((text) => {
    try {
      return parseVia(text);
    } catch (error) {
      throw new InvalidArgumentError(`It names no relays: ${messageOf(error)}.`);
    }
  });
}

export function viaTokensOption(): Option {
  const description = "pay the entry with its site's tokens, one a line, and remove those used";
  return new Option('--via-tokens <file>', description);
}

export function routeOptions({ via, viaTokens }: ViaFlags): RouteOptions {
  if (viaTokens !== undefined && !via) throw invalid('--via-tokens has no use without --via');
  return {
    via: via?.url,
    takeToken:
      viaTokens === undefined ? undefined : () => takeFrom(viaTokens).catch(cannotUse(viaTokens)),
  };
}

/** It leaves the file before it is spent, so that it is never offered twice. */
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
