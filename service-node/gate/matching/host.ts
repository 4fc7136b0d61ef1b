/** A rule's `host`. */

import { Wildcard } from '../wildcard.js';
import type { AskedHeaders } from './headers.js';
import { type Verdict, verdictOver } from './verdict.js';

const MAX_AUTHORITY = 300;

/** The names that a site could take a request to be for. */
export function hostsOf(target: string, headers: AskedHeaders): string[] {
  const hosts = [...headers.named('host').values];
  // A site that calls `new URL(target, base)` takes the `a` of `//a/b` for the host.
  if (/^[/\\]{2}/.test(target)) {
    const url = `http:${target.slice(0, MAX_AUTHORITY)}`;
    hosts.push(URL.canParse(url) ? new URL(url).host : '');
  }
  return hosts.map((host) => plainName(host.replace(/:\d*$/, '')));
}

export function hostCondition(pattern: string): (hosts: readonly string[]) => Verdict {
  const wildcard = new Wildcard(plainName(pattern));
  return (hosts) => verdictOver(hosts, (host) => (wildcard.matches(host) ? 'all' : 'none'));
}

function plainName(name: string): string {
  return name.toLowerCase().replace(/\.$/, '');
}
