/** What a gate's settings must satisfy together. */

import { invalid } from '../../../sdk-ts/errors.js';
import {
  flagOf,
  type GateSettings,
  type GivenSettings,
  type Name,
  withDefaults,
} from './schema.js';

const ONE_REQUIRED: Name[][] = [['upstream', 'check'], ['listen', 'onion', 'listenTls'], ['data']];
const EXCLUSIVE: [Name, Name][] = [
  ['upstream', 'check'],
  ['onion', 'check'],
  ['listenTls', 'check'],
  ['maxInFlight', 'check'],
  ['signers', 'onionKeys'],
];
/** A setting, and those of which it needs one. */
const NEEDS: [Name, ...Name[]][] = [
  ['maxRate', 'check'],
  ['upstreamTimeout', 'upstream'],
  ['torrcExtra', 'onion'],
  ['torControl', 'listen', 'listenTls'],
  ['listenTls', 'tlsCert'],
  ['tlsCert', 'tlsKey'],
  ['tlsKey', 'tlsCert'],
  ['tlsCert', 'listenTls', 'onion'],
  ['torPasswordFile', 'torControl'],
  ['onionAddress', 'torControl'],
  ['onionAddress', 'proxyProtocol'],
  ['onionKeys', 'publishTo'],
  ['signers', 'publishTo'],
  ['socks', 'publishTo'],
  ['periodMinutes', 'publishTo'],
];

export function checkTogether(given: GivenSettings): GateSettings {
  const has = (name: Name): boolean => {
    const value = given[name];
    return Array.isArray(value) ? value.length > 0 : value !== undefined && value !== false;
  };
  for (const names of ONE_REQUIRED) {
    const flags = names.map((name) => `'${flagOf(name)}'`).join(' or ');
    if (!names.some(has)) throw invalid(`required option ${flags} not specified`);
  }
  for (const [a, b] of EXCLUSIVE) {
    if (has(a) && has(b)) throw invalid(`${flagOf(a)} cannot be used with ${flagOf(b)}`);
  }
  for (const [name, ...needed] of NEEDS) {
    if (!has(name) || needed.some(has)) continue;
    throw invalid(`${flagOf(name)} has no use without ${needed.map(flagOf).join(' or ')}`);
  }
  if (has('publishTo') && !(['onionKeys', 'signers', 'onion'] as const).some(has)) {
    throw invalid('--publish-to needs --onion-keys or --signers, or else --onion');
  }
  if (given.members && has('check')) {
    throw invalid('[members] cannot be used with --check, where the gate never talks to the site');
  }
  checkPrices(given, flagOf);
  return given as GateSettings;
}

/** `label` gives a setting's name as its user writes it. */
export function checkPrices(given: GivenSettings, label: (name: Name) => string): void {
  const { priceFloor: floor, priceCeiling: ceiling } = withDefaults(given);
  if (floor <= ceiling) return;
  throw invalid(`${label('priceFloor')} (${floor}) is above ${label('priceCeiling')} (${ceiling})`);
}
