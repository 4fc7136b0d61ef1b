/** Every part that a member has in memory, once, and on whose word. */

import type { Part } from './part.js';

export class Pool {
  readonly #allowance: number;
  #parts = new Map<string, Part>();
  /** By a peer's URL, the parts that it sent and that we do not propose ourselves. */
  readonly #unvouched = new Map<string, Set<string>>();

  /** `allowance` is how many of those one peer can make us hold. */
  constructor(allowance: number) {
    this.#allowance = allowance;
  }

  get(hash: string): Part | undefined {
    return this.#parts.get(hash);
  }

  roomFor(peer: string): number {
    return this.#allowance - (this.#unvouched.get(peer)?.size ?? 0);
  }

  /** Returns the copy to use. */
  add(part: Part, peer?: string): Part {
    const known = this.#parts.get(part.hash);
    if (known) return known;
    this.#parts.set(part.hash, part);
    if (peer) this.#unvouched.set(peer, (this.#unvouched.get(peer) ?? new Set()).add(part.hash));
    return part;
  }

  /** Forgets all other parts. */
  keepOnly(proposed: Iterable<Part>[], others: Iterable<Part>[]): void {
    this.#parts = new Map();
    const keep = (parts: Iterable<Part>): void => {
      for (const part of parts) this.#parts.set(part.hash, part);
    };
    proposed.forEach(keep);
    this.#pardon((hash) => this.#parts.has(hash));
    others.forEach(keep);
    this.#pardon((hash) => !this.#parts.has(hash));
  }

  #pardon(isPardoned: (hash: string) => boolean): void {
    for (const hashes of this.#unvouched.values()) {
      for (const hash of hashes) if (isPardoned(hash)) hashes.delete(hash);
    }
  }
}
