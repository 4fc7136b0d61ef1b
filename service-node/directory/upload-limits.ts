/** What limits strangers' uploads: the room for records, their price, and the queue. */

import { parsePayment } from '../../sdk-ts/wire/parse-payment.js';
import { formatQuote, type Payment } from '../../sdk-ts/wire/work.js';
import type { Quotes } from '../common/quotes.js';
import { DirectoryRefusal } from './refusal.js';
import { Turns } from './turns.js';

/** Counts of the keys that are not reserved. */
export interface Occupancy {
  served: number;
  /** Those served, and those of which only the revision is left. */
  remembered: number;
}

/** An upload as it came, and its `Directory-Work` header. */
export interface UploadRequest {
  body: Uint8Array;
  work: string | undefined;
  /** Its circuit, or else its connection. */
  flow: object;
}

/** Forgetting a revision early would allow a rollback, so at this limit new keys are refused. */
const REMEMBERED_PER_SLOT = 8;
/** The queue has this many places for anyone, and as many again that are reserved. */
const PLACES = 256;

export class UploadPricing {
  readonly #quotes: Quotes;
  readonly #slots: number;
  readonly #topPrice: number;

  /** `slots` are those that are open to anyone. */
  constructor(quotes: Quotes, slots: number, topPrice: number) {
    this.#quotes = quotes;
    this.#slots = slots;
    this.#topPrice = topPrice;
  }

  /** `after` is what the upload would bring the counts to. Only one that grows can be too high. */
  checkRoom(before: Occupancy, after: Occupancy): void {
    const exceeds = (count: keyof Occupancy, limit: number): boolean =>
      after[count] > Math.max(limit, before[count]);
    const maxRemembered = this.#slots * REMEMBERED_PER_SLOT;
    if (exceeds('served', this.#slots) || exceeds('remembered', maxRemembered)) {
      const message = 'the directory is full: it takes updates, but no new record';
      throw new DirectoryRefusal('full', message);
    }
  }

  /** Work is bound to the body, so a replay can only publish the same thing again. */
  charge(after: Occupancy, { body, work }: UploadRequest): void {
    const price = this.#priceAt(after);
    if (price === 0) return;
    const payment = work === undefined ? undefined : readPayment(work);
    // The price may rise during the work, but one early quote must not buy all the slots.
    if (payment !== undefined && payment.price >= price / 2) {
      const flaw = this.#quotes.check(payment, body, 1);
      if (flaw === undefined) return;
      if (flaw.code !== 'quote-expired') {
        const message = 'the work does not pay for this upload at a price that was quoted';
        throw new DirectoryRefusal('work-invalid', message);
      }
    }
    const quote = { type: 'application/json', body: formatQuote(this.#quotes.at(price)) };
    throw new DirectoryRefusal('work-needed', 'a new record costs work', quote);
  }

  /** Free up to half full, then in a straight line to the top price. */
  #priceAt({ served, remembered }: Occupancy): number {
    const fill = Math.max(served, remembered / REMEMBERED_PER_SLOT) / this.#slots;
    return Math.ceil(this.#topPrice * Math.min(1, Math.max(0, 2 * fill - 1)));
  }
}

function readPayment(header: string): Payment {
  try {
    return parsePayment(header);
  } catch {
    throw new DirectoryRefusal('work-invalid', 'the Directory-Work header cannot be read');
  }
}

/** Changes to the records, one at a time. A flood must not keep a listed address out. */
export class UploadQueue {
  readonly #turns = new Turns({
    places: PLACES,
    atOnce: 1,
    whenFull: 'too many uploads are waiting',
  });
  readonly #reserved = new Set<string>();

  /** For the directory's own changes, which always have a place. */
  run<Result>(change: () => Promise<Result>): Promise<Result> {
    return this.#turns.run(change);
  }

  /** An upload with a `claim` gets a reserved place, unless one with the same claim is in one. */
  upload<Result>(change: () => Promise<Result>, flow: object, claim?: string): Promise<Result> {
    if (claim === undefined || this.#reserved.has(claim) || this.#reserved.size >= PLACES) {
      return this.#turns.run(change, flow);
    }
    this.#reserved.add(claim);
    return this.run(change).finally(() => this.#reserved.delete(claim));
  }
}
