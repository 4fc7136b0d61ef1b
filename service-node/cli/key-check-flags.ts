/** The flags that have a command check a site's keys against its commitments. */

import type { Option } from 'commander';
import type { KeyCheckOptions } from '../../sdk-ts/client/connect.js';
import { isOnion } from '../../sdk-ts/wire/site.js';
import { directoriesOption } from './arguments.js';
import { wrongUsage } from './gate-sources.js';

export interface KeyCheckFlags {
  directory?: URL[];
  periodMinutes: number;
}

export function keyCheckOption(): Option {
  const option = directoriesOption().makeOptionMandatory(false);
  option.description = "check the site's keys at this directory; may be repeated";
  return option;
}

export function keyCheckOptions(site: URL, flags: KeyCheckFlags): KeyCheckOptions {
  if (flags.directory && !isOnion(site.hostname)) {
    throw wrongUsage('--directory has no use with a site that is no onion address');
  }
  return { directories: flags.directory, periodMinutes: flags.periodMinutes };
}
