/** The flags that have a command check a site's keys against its commitments. */

import type { Command } from 'commander';
import type { KeyCheckOptions } from '../../sdk-ts/client/client-factory.js';
import type { AttestationOptions } from '../../sdk-ts/lookup/attestation-policy.js';
import { isOnion } from '../../sdk-ts/wire/site.js';
import { directoriesOption, periodOption } from '../common/values.js';
import { usageError } from '../gate/settings/sources.js';
import { addAttestationFlags, attestationIn } from './attestation-flags.js';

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
    throw usageError('--directory has no use with a site that is no onion address');
  }
  return {
    directories: flags.directory,
    periodMinutes: flags.periodMinutes,
    ...attestationIn(flags),
  };
}
