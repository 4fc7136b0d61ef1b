import type { Contender } from '../measure.js';

/** A server with a profile's records in it. */
export interface Filled {
  /** Whole lookups, each checked. Only the server's part is timed. */
  lookUp: Contender;
  /** The bodies that one lookup exchanged with one server. */
  bytes(): number;
  close(): unknown;
}

export const LOOKUPS_PER_ROUND = 10;
