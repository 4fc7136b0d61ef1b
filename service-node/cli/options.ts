/** Flags that several commands share. */

import { type Command, Option } from 'commander';
import type { KeyCheckOptions } from '../../sdk-ts/client/client-factory.js';
import { invalid } from '../../sdk-ts/errors.js';
import type { AttestationOptions } from '../../sdk-ts/lookup/attestation-policy.js';
import { MAX_PERIOD_MINUTES, PUBLIC_PERIOD_MINUTES } from '../../sdk-ts/onion/periods.js';
import { isOnion } from '../../sdk-ts/wire/site.js';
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
