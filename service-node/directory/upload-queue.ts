/** Caps the uploads that wait for their turn. A flood must not keep a listed address out. */

import { DirectoryRefusal } from './refusal.js';

/** For anyone, and as many again that are reserved. */
const PLACES = 256;

export class UploadQueue {
  #ordinary = 0;
  readonly #reserved = new Set<string>();

  /** An upload with a `claim` gets a reserved place, unless one with the same claim is in one. */
  async hold<Result>(claim: string | undefined, turn: () => Promise<Result>): Promise<Result> {
    if (claim !== undefined && !this.#reserved.has(claim) && this.#reserved.size < PLACES) {
      this.#reserved.add(claim);
      return turn().finally(() => this.#reserved.delete(claim));
    }
    if (this.#ordinary >= PLACES) {
      throw new DirectoryRefusal('busy', 'too many uploads are waiting');
    }
    this.#ordinary++;
    return turn().finally(() => this.#ordinary--);
  }
}
