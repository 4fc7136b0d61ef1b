import type { Part } from './part.js';

/** Every part that a member has in memory, once. */
export class Pool {
  #parts = new Map<string, Part>();

  get(hash: string): Part | undefined {
    return this.#parts.get(hash);
  }

  /** Returns the copy to use. */
  add(part: Part): Part {
    const known = this.#parts.get(part.hash) ?? part;
    this.#parts.set(part.hash, known);
    return known;
  }

  keepOnly(groups: Iterable<Part>[]): void {
    this.#parts = new Map();
    for (const parts of groups) for (const part of parts) this.add(part);
  }
}
