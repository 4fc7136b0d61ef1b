/** The name that a gate's settings imply, where `--site` is not given. */

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { parseTextFile } from '../common/text-file.js';
import { readSigners } from './publisher/signers.js';
import type { GateSettings } from './settings/schema.js';

const MAX_BYTES = 65_536;

/** For a gate beside an existing tor. One that has its own tor learns the name from that. */
export async function impliedSite(given: GateSettings): Promise<string | undefined> {
  const { site, onion, onionAddress, onionKeys, signers } = given;
  if (site !== undefined || onion) return site;
  if (signers !== undefined) return (await readSigners(signers)).address;
  return (onionKeys === undefined ? undefined : await siteOfService(onionKeys)) ?? onionAddress;
}

/** The address that visitors use for a `HiddenServiceDir`: under Onionbalance, the frontend's. */
export async function siteOfService(folder: string): Promise<string | undefined> {
  const addressIn = (name: string, pattern: RegExp): Promise<string | undefined> | undefined => {
    const path = join(folder, name);
    if (!existsSync(path)) return undefined;
    return parseTextFile(path, MAX_BYTES, (text) => pattern.exec(text)?.[1]?.toLowerCase());
  };
  const name =
    (await addressIn('ob_config', /^\s*MasterOnionAddress\s+([a-z2-7]{56})/im)) ??
    (await addressIn('hostname', /^([a-z2-7]{56})\.onion/));
  return name && `${name}.onion`;
}
