/** The words and figures that a drill's plan, report and advice share. */

import type { Trouble } from './load/page.js';
import { type FloodKind, MAX_RESPONSE_BYTES, type VisitorKind } from './plan.js';

export const FLOOD_NAMES: Record<FloodKind, string> = {
  pages: 'plain page loads',
  programs: 'requests that cannot answer a challenge',
  readers: 'slow readers',
  paying: 'an attacker who pays',
};

export const VISITOR_NAMES: Record<VisitorKind, string> = {
  holder: 'Token holders',
  newcomer: 'Newcomers who work',
  scriptless: 'Without script',
};

/** Each follows "a request" or a number of visitors. */
const TROUBLES: Record<Exclude<Trouble, number>, string> = {
  'no-answer': 'got no answer in time',
  unfinished: 'got a response that did not end in time',
  'too-long': `got a response that had not ended after ${MAX_RESPONSE_BYTES / 2 ** 20} MiB`,
  'cut-off': 'had the connection cut',
  'site-down': 'found the site down',
  'site-slow': "ran into the gate's upstream-timeout",
  hidden: 'got 404 from the gate, which hides status pages',
  busy: 'got "busy" from the gate',
  challenged: 'kept getting a challenge',
  'redirect-away': 'got a redirect off the site',
  'redirect-loop': 'got redirects without end',
  'out-of-tokens': 'ran out of tokens',
  working: 'gave up while solving the puzzle',
  'in-line': 'gave up in the waiting line',
};

export function describeTrouble(trouble: Trouble): string {
  return typeof trouble === 'number' ? `got status ${trouble} from the site` : TROUBLES[trouble];
}

/** To two digits, since a drill is no more exact than that. */
export function roughly(value: number): string {
  return value.toLocaleString('en-US', { maximumSignificantDigits: 2 });
}

export function count(value: number, noun = ''): string {
  return `${value.toLocaleString('en-US')}${noun && ` ${noun}${value === 1 ? '' : 's'}`}`;
}

export function duration(ms: number): string {
  return ms < 995 ? `${roughly(ms)} ms` : `${roughly(ms / 1000)} s`;
}

export function size(bytes: number): string {
  if (bytes < 1000) return count(bytes, 'byte');
  return bytes < 995_000 ? `${roughly(bytes / 1e3)} kB` : `${roughly(bytes / 1e6)} MB`;
}

export function listed(items: string[]): string {
  return items.length < 2 ? items.join() : `${items.slice(0, -1).join(', ')} and ${items.at(-1)}`;
}
