import { attestationIn } from '../cli/attestation-flags.js';
import type { ControlAddress } from '../tor/control.js';
import type { PublisherSettings } from './publisher/open.js';
import type { Given } from './settings/schema.js';

/** What publishing needs of a tor. */
export interface TorAccess {
  onionKeys?: string | undefined;
  socks?: string | undefined;
  torControl?: ControlAddress | undefined;
}

/** Undefined if the gate is not to publish. What is set wins over what `tor` offers. */
export function publishingSettings(given: Given, tor: TorAccess): PublisherSettings | undefined {
  const { publishTo: directories = [], signers: file, periodMinutes } = given;
  const { onionKeys: folder = tor.onionKeys, socks = tor.socks } = given;
  const signWith = file === undefined ? folder !== undefined && { folder } : { file };
  if (directories.length === 0 || !signWith) return undefined;
  const { torControl } = tor;
  return { directories, signWith, socks, torControl, periodMinutes, ...attestationIn(given) };
}
