/** Keeps up with what one other member claims of one database. */

import { randomInt } from 'node:crypto';
import type { Onion } from '../../sdk-ts/onion/module.js';
import { RING_ROUTES } from '../../sdk-ts/wire/ring.js';
import type { Claim } from './agreement.js';
import {
  type ClaimEntry,
  decodeClaim,
  decodeParts,
  digestOf,
  MAX_CLAIM_BYTES,
  MAX_PARTS_BYTES,
  PARTS_PER_REQUEST,
} from './messages.js';
import { type Part, readPart } from './part.js';
import type { Peer } from './peer.js';
import type { Pool } from './pool.js';

export interface Heard extends Claim {
  /** Whether we have every part of its proposal, and so could serve it. */
  isWhole: boolean;
  /** By the stopwatch, in seconds. */
  at: number;
}

export class Follower {
  heard: Heard | undefined;
  readonly #database: string;
  readonly #peer: Peer;
  readonly #pool: Pool;
  readonly #onion: Onion;
  #latest = { digest: '', entries: [] as ClaimEntry[] };
  #isBusy = false;

  constructor(database: string, peer: Peer, pool: Pool, onion: Onion) {
    this.#database = database;
    this.#peer = peer;
    this.#pool = pool;
    this.#onion = onion;
  }

  /** Those of its latest claim that have arrived. */
  parts(): Part[] {
    const arrived = this.#latest.entries.flatMap(({ hash }) => this.#pool.get(hash) ?? []);
    return [...arrived, ...(this.heard?.proposal.values() ?? [])];
  }

  /** Never rejects. It does nothing while an earlier call is still under way. */
  async poll(): Promise<void> {
    if (this.#isBusy) return;
    this.#isBusy = true;
    await this.#peer.visit(() => this.#poll());
    this.#isBusy = false;
  }

  async #poll(): Promise<void> {
    const path = `${RING_ROUTES.claim}?database=${this.#database}&known=${this.#latest.digest}`;
    const body = await this.#peer.client.read(path, undefined, { maxBytes: MAX_CLAIM_BYTES });
    const at = performance.now() / 1000;
    if (body.length > 0) this.#latest = { digest: digestOf(body), entries: decodeClaim(body) };
    if (this.#latest.digest === '') throw new Error('its claim is empty');
    await this.#fetchMissing();

    const [proposal, stored] = [new Map<string, Part>(), new Set<string>()];
    for (const { hash, isStored } of this.#latest.entries) {
      const part = this.#pool.get(hash);
      if (part) proposal.set(part.name, part);
      if (part && isStored) stored.add(part.name);
    }
    this.heard = { proposal, stored, isWhole: proposal.size === this.#latest.entries.length, at };
  }

  async #fetchMissing(): Promise<void> {
    const { url, client } = this.#peer;
    const all = this.#latest.entries.map(({ hash }) => hash);
    // From a place of its own, so that a new member does not get everything from every peer.
    const start = randomInt(all.length + 1);
    const wanted = [...all.slice(start), ...all.slice(0, start)];
    while (wanted.length > 0 && this.#pool.roomFor(url) > 0) {
      const batch: string[] = [];
      while (
        wanted.length > 0 &&
        batch.length < Math.min(PARTS_PER_REQUEST, this.#pool.roomFor(url))
      ) {
        const hash = wanted.pop() as string;
        if (this.#pool.get(hash) === undefined) batch.push(hash);
      }
      if (batch.length === 0) return;
      const request = Buffer.from(batch.join(''), 'hex');
      const reply = await client.read(RING_ROUTES.parts, request, { maxBytes: MAX_PARTS_BYTES });
      for (const { kind, bytes } of decodeParts(reply)) {
        const part = readPart(this.#onion, kind, bytes);
        if (!batch.includes(part.hash)) throw new Error('it sent a part that was not asked for');
        this.#pool.add(part, url);
      }
    }
  }
}
