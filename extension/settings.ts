/** The options. They name no site but directories and relays, and reach the disk only when one is changed. */

import type { TcbStatus } from '../sdk-ts/net/directory-url.js';
import { MAX_PERIOD_MINUTES, PUBLIC_PERIOD_MINUTES } from '../sdk-ts/onion/periods.js';

export interface Settings {
  /** Answer every onion site without being asked. */
  allSites: boolean;
  /** How long the extension may work for one site in an hour before it asks. */
  capSeconds: number;
  /** Where to look addresses up, each as `http://NAME.onion/`, with a `#` part if it is a ring or an enclave. */
  directories: string[];
  /** The relays that lookups and token requests go through, as `http://ENTRY.onion/#relays=KEY`. Empty for none. */
  via: string;
  /** The length of the Tor network's time periods. */
  periodMinutes: number;
  /** The statuses besides `UpToDate` that an enclave's machine may have. */
  allowTcb: TcbStatus[];
  /** For tests: the digest of a root certificate to trust in place of Intel's. Empty for none. */
  attestationRoot: string;
  /** The tag of the language that the visitor chose. With none, the browser's is used. */
  language?: string | undefined;
}

export const DEFAULT_SETTINGS: Settings = {
  allSites: false,
  capSeconds: 60,
  directories: [],
  via: '',
  periodMinutes: PUBLIC_PERIOD_MINUTES,
  allowTcb: [],
  attestationRoot: '',
};
export const CAP_RANGE = { min: 1, max: 3600 };
export const PERIOD_RANGE = { min: 1, max: MAX_PERIOD_MINUTES };
/** Each is asked at every lookup. */
export const MAX_DIRECTORIES = 4;

export const ONION_SITES = '*://*.onion/*';

export async function loadSettings(): Promise<Settings> {
  const { settings } = await browser.storage.local.get('settings');
  const stored: Settings = { ...DEFAULT_SETTINGS, ...settings };
  return { ...stored, directories: [...new Set(stored.directories.map(withoutAttestationPolicy))] };
}

/**
 * Leaves out the parts that would weaken attestation. Stored addresses may have them, and since
 * those were pasted, they are not carried over to the options.
 */
export function withoutAttestationPolicy(address: string): string {
  const [, place, fragment] = /^([^#]*#)(.*)$/s.exec(address) ?? [];
  if (fragment === undefined) return address;
  const weakens = (part: string): boolean =>
    ['allow', 'root', 'tcb'].some((name) => new URLSearchParams(part).has(name));
  const kept = fragment.split('&').filter((part) => !weakens(part));
  return place + kept.join('&');
}

export function saveSettings(settings: Settings): Promise<void> {
  return browser.storage.local.set({ settings });
}
