/** How many connections a process can hold within its limit on open files. */

import { readFileSync } from 'node:fs';

const MAX_CONNECTIONS = 16_384;

/** The descriptors that visitors cannot take, by what they are for. */
export const KEPT_BACK = {
  idleToSite: 64,
  abandonedRequests: 64,
  healthProbes: 16,
  admin: 48,
  /** Node's own, the listeners, the store and tor's control port. */
  process: 64,
};

/** Each connection counts twice, since it may have one to the site. */
export function connectionCap(openFiles = limitOnOpenFiles()): number {
  const wanted = Object.values(KEPT_BACK).reduce((sum, count) => sum + count);
  const forVisitors = Math.max(openFiles - wanted, openFiles / 2);
  return Math.min(MAX_CONNECTIONS, Math.floor(forVisitors / 2));
}

/** Infinite where the system does not say. */
function limitOnOpenFiles(): number {
  try {
    const limits = readFileSync('/proc/self/limits', 'utf8');
    return Number(/^Max open files +(\d+)/m.exec(limits)?.[1] ?? Infinity);
  } catch {
    return Infinity;
  }
}
