/** What a gate's settings must satisfy together. */

import { flagOf, type Given, type Name, USUAL } from './schema.js';
import { usageError } from './sources.js';

export type Checked = Given & { data: string };

const ONE_REQUIRED: Name[][] = [['upstream', 'check'], ['listen', 'onion'], ['data']];
const EXCLUSIVE: [Name, Name][] = [
  ['upstream', 'check'],
  ['onion', 'check'],
  ['maxInFlight', 'check'],
  ['signers', 'onionKeys'],
];
const NEEDS: [Name, Name][] = [
  ['maxRate', 'check'],
  ['torrcExtra', 'onion'],
  ['torControl', 'listen'],
  ['torPasswordFile', 'torControl'],
  ['onionAddress', 'torControl'],
  ['onionAddress', 'proxyProtocol'],
  ['onionKeys', 'publishTo'],
  ['signers', 'publishTo'],
  ['socks', 'publishTo'],
  ['periodMinutes', 'publishTo'],
];

export function checkTogether(given: Given): Checked {
  const has = (name: Name): boolean => {
    const value = given[name];
    return Array.isArray(value) ? value.length > 0 : value !== undefined && value !== false;
  };
  for (const names of ONE_REQUIRED) {
    const flags = names.map((name) => `'${flagOf(name)}'`).join(' or ');
    if (!names.some(has)) throw usageError(`required option ${flags} not specified`);
  }
  for (const [a, b] of EXCLUSIVE) {
    if (has(a) && has(b)) throw usageError(`${flagOf(a)} cannot be used with ${flagOf(b)}`);
  }
  for (const [a, b] of NEEDS) {
    if (has(a) && !has(b)) throw usageError(`${flagOf(a)} has no use without ${flagOf(b)}`);
  }
  if (has('publishTo') && !(['onionKeys', 'signers', 'onion'] as const).some(has)) {
    throw usageError('--publish-to needs --onion-keys or --signers, or else --onion');
  }
  const { priceFloor, priceCeiling } = { ...USUAL, ...given };
  if (priceFloor > priceCeiling) {
    throw usageError(`--price-floor (${priceFloor}) is above --price-ceiling (${priceCeiling})`);
  }
  return given as Checked;
}
