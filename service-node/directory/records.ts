/** Decides what the directory holds. Changes take turns, so each is judged against the last. */

import { messageOf } from '../../sdk-ts/errors.js';
import { equalPublic } from '../../sdk-ts/wire/bytes.js';
import { BINARY, encodeRecord } from '../../sdk-ts/wire/directory.js';
import type { Clock } from '../clock.js';
import type { Log } from '../log.js';
import { type Entry, isServed, retired, withDescriptor, withoutExpired } from './entry.js';
import type { Change, RecordStore } from './record-store.js';
import { DirectoryRefusal } from './refusal.js';
import type { Reservations } from './reservations.js';
import type { Occupancy, Offer, Toll } from './toll.js';
import { type CommitmentsUpload, type DescriptorUpload, MAX_AHEAD_SECONDS } from './uploads.js';

export interface RecordsParts {
  store: RecordStore;
  reservations: Reservations;
  toll: Toll;
  clock: Clock;
  log: Log;
  /** Told of each key whose value has changed, once the change is on disk. */
  onChange(key: string): void;
}

const MAX_WAITING_UPLOADS = 256;

export class Records {
  readonly #parts: RecordsParts;
  /** A copy of what is on disk, and never ahead of it. */
  readonly #entries: Map<string, Entry>;
  #strangers: Occupancy = { served: 0, remembered: 0 };
  #sweptAt: number | undefined;
  #lastTurn: Promise<unknown> = Promise.resolve();
  #waiting = 0;

  constructor(parts: RecordsParts) {
    this.#parts = parts;
    this.#entries = parts.store.entries();
  }

  /** The records that are outside the reserved slots. */
  get unreserved(): number {
    return this.#strangers.served;
  }

  servedKeys(): string[] {
    return [...this.#entries.keys()].filter((key) => this.serves(key));
  }

  serves(key: string): boolean {
    return isServed(this.#entries.get(key));
  }

  value(key: string): Uint8Array | undefined {
    return this.serves(key) ? encodeRecord(this.#parts.store.record(key)) : undefined;
  }

  putDescriptor(upload: DescriptorUpload, offer: Offer): Promise<void> {
    return this.#upload(upload.key, offer, (held, now) => {
      const entry = withDescriptor(held, upload, now);
      const isHeld = held.descriptorUntil !== undefined && held.highest === entry.highest;
      return isHeld ? { entry } : { entry, descriptor: upload.bytes };
    });
  }

  putCommitments(upload: CommitmentsUpload, offer: Offer): Promise<void> {
    return this.#upload(upload.key, offer, (entry) => {
      const held = this.#parts.store.record(upload.key).commitments;
      if (equalPublic(held, upload.bytes)) return { entry };
      if (held.length > 0 && !upload.continues(held)) {
        const message = 'the key commitments do not continue those that were published before';
        throw new DirectoryRefusal('not-continued', message, { type: BINARY, body: held });
      }
      return { entry: { ...entry, commitmentsUntil: upload.expires }, commitments: upload.bytes };
    });
  }

  /** Drops what has expired, after every upload that came before. */
  sweep(): Promise<void> {
    return this.#inTurn(async () => {});
  }

  async #upload(
    key: string,
    offer: Offer,
    decide: (held: Entry, now: number) => Omit<Change, 'key'> & { entry: Entry },
  ): Promise<void> {
    const { reservations, toll, clock, onChange } = this.#parts;
    // A stranger's flood must not keep a listed address out of the queue, so it has room beyond.
    const isListed = reservations.at(clock()).reserved.has(key);
    if (this.#waiting >= MAX_WAITING_UPLOADS * (isListed ? 2 : 1)) {
      throw new DirectoryRefusal('busy', 'too many uploads are waiting');
    }
    this.#waiting++;
    await this.#inTurn(async (now) => {
      const held = this.#entries.get(key);
      let { entry, ...parts } = decide(held ?? {}, now);
      if (entry === held) return;

      let after = this.#strangers;
      const hasSlot = isServed(held) && now <= (held?.paidUntil ?? 0);
      if (!hasSlot) entry = { ...entry, paidUntil: now + MAX_AHEAD_SECONDS };
      if (!hasSlot && !reservations.at(now).reserved.has(key)) {
        after = {
          served: after.served + Number(!isServed(held)),
          remembered: after.remembered + Number(held === undefined),
        };
        toll.checkRoom(this.#strangers, after);
        toll.charge(after, offer);
      }
      await this.#write([{ key, entry, ...parts }]);
      this.#strangers = after;
      if (parts.descriptor ?? parts.commitments) onChange(key);
    }).finally(() => this.#waiting--);
  }

  #inTurn(action: (now: number) => Promise<void>): Promise<void> {
    const turn = this.#lastTurn.then(async () => {
      const now = this.#parts.clock();
      if (now !== this.#sweptAt) await this.#sweepAt(now);
      await action(now);
    });
    this.#lastTurn = turn.catch(() => {});
    return turn;
  }

  async #sweepAt(now: number): Promise<void> {
    const { reserved, retiring } = this.#parts.reservations.at(now);
    const strangers = { served: 0, remembered: 0 };
    const changes: Change[] = [];
    for (const [key, held] of this.#entries) {
      const entry = withoutExpired(retiring.has(key) ? retired(held) : held, now);
      if (entry !== held) changes.push({ key, entry });
      if (entry === undefined || reserved.has(key)) continue;
      strangers.remembered++;
      if (isServed(entry)) strangers.served++;
    }
    const touched = changes.filter(({ key }) => this.serves(key));
    if (changes.length > 0) await this.#write(changes);
    for (const { key } of touched) this.#parts.onChange(key);
    this.#strangers = strangers;
    this.#sweptAt = now;
  }

  async #write(changes: Change[]): Promise<void> {
    await this.#parts.store.write(changes).catch((error: unknown) => {
      this.#parts.log(`cannot write to the store: ${messageOf(error)}`);
      throw new DirectoryRefusal('unavailable', 'the directory cannot keep records at the moment');
    });
    for (const { key, entry } of changes) {
      if (entry) this.#entries.set(key, entry);
      else this.#entries.delete(key);
    }
  }
}
