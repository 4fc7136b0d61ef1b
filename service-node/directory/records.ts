/** Decides what the directory holds. Changes run one at a time, so each sees the one before. */

import { equalPublic } from '../../sdk-ts/wire/bytes.js';
import { encodeRecord } from '../../sdk-ts/wire/directory.js';
import type { Clock } from '../common/clock.js';
import type { Log } from '../common/log.js';
import { type Entry, isServed, retired, withDescriptor, withoutExpired } from './entry.js';
import type { Change, RecordStore } from './record-store.js';
import { storeFailure } from './refusal.js';
import type { Reservations } from './reservations.js';
import {
  type Occupancy,
  type UploadPricing,
  UploadQueue,
  type UploadRequest,
} from './upload-limits.js';
import {
  type CommitmentsUpload,
  checkContinues,
  type DescriptorUpload,
  MAX_AHEAD_SECONDS,
} from './uploads.js';

export interface RecordsDeps {
  store: RecordStore;
  reservations: Reservations;
  pricing: UploadPricing;
  clock: Clock;
  log: Log;
  /** Told of each key whose value has changed, once the change is on disk. */
  onChange(key: string): void;
}

/** Gives `held` itself as the entry if nothing changes, and throws to refuse. */
type Decide = (held: Entry, now: number) => Omit<Change, 'key'> & { entry: Entry };

export class Records {
  readonly #deps: RecordsDeps;
  /** A copy of what is on disk, and never ahead of it. */
  readonly #entries: Map<string, Entry>;
  readonly #queue = new UploadQueue();
  #unreserved: Occupancy = { served: 0, remembered: 0 };
  #sweptAt: number | undefined;

  constructor(deps: RecordsDeps) {
    this.#deps = deps;
    this.#entries = deps.store.entries();
  }

  /** The records that are outside the reserved slots. */
  get unreserved(): number {
    return this.#unreserved.served;
  }

  servedKeys(): string[] {
    return [...this.#entries.keys()].filter((key) => this.serves(key));
  }

  serves(key: string): boolean {
    return isServed(this.#entries.get(key));
  }

  /** New bytes each time, which the caller may give away. */
  value(key: string): Uint8Array | undefined {
    return this.serves(key) ? encodeRecord(this.#deps.store.record(key)) : undefined;
  }

  putDescriptor(upload: DescriptorUpload, request: UploadRequest): Promise<void> {
    return this.#upload(upload.key, `revision ${upload.revision}`, request, (held, now) => {
      const entry = withDescriptor(held, upload, now);
      const isHeld = held.descriptorUntil !== undefined && held.highest === entry.highest;
      return isHeld ? { entry } : { entry, descriptor: upload.bytes };
    });
  }

  putCommitments(upload: CommitmentsUpload, request: UploadRequest): Promise<void> {
    return this.#upload(upload.key, `list ${upload.bytes.length}`, request, (entry) => {
      const { commitments } = this.#deps.store.record(upload.key);
      const held = entry.commitmentsUntil === undefined ? new Uint8Array() : commitments;
      if (equalPublic(held, upload.bytes)) return { entry };
      checkContinues(upload, held);
      return { entry: { ...entry, commitmentsUntil: upload.expires }, commitments: upload.bytes };
    });
  }

  /** Drops what has expired, after every upload that came before. */
  async sweep(): Promise<void> {
    await this.#queue.run(() => this.#sweepIfDue());
  }

  /** Of uploads with one key and `version`, only the first can be taken. */
  async #upload(
    key: string,
    version: string,
    request: UploadRequest,
    decide: Decide,
  ): Promise<void> {
    const { reservations, clock } = this.#deps;
    const now = clock();
    let claim: string | undefined;
    // Anyone can replay what a listed address has signed. So only a change gets a reserved place.
    if (reservations.at(now).reserved.has(key)) {
      const held = withoutExpired(this.#entries.get(key) ?? {}, now) ?? {};
      const { entry, descriptor, commitments } = decide(held, now);
      if (entry === held) return;
      if (descriptor ?? commitments) claim = `${key} ${version}`;
    }
    await this.#queue.upload(() => this.#store(key, request, decide), request.flow, claim);
  }

  async #store(key: string, request: UploadRequest, decide: Decide): Promise<void> {
    const { reservations, pricing, onChange } = this.#deps;
    const now = await this.#sweepIfDue();
    const held = this.#entries.get(key);
    let { entry, ...parts } = decide(held ?? {}, now);
    if (entry === held) return;

    let after = this.#unreserved;
    const hasSlot = isServed(held) && now <= (held?.paidUntil ?? 0);
    if (!hasSlot) entry = { ...entry, paidUntil: now + MAX_AHEAD_SECONDS };
    if (!hasSlot && !reservations.at(now).reserved.has(key)) {
      after = {
        served: after.served + Number(!isServed(held)),
        remembered: after.remembered + Number(held === undefined),
      };
      pricing.checkRoom(this.#unreserved, after);
      pricing.charge(after, request);
    }
    await this.#write([{ key, entry, ...parts }]);
    this.#unreserved = after;
    if (parts.descriptor ?? parts.commitments) onChange(key);
  }

  /** Resolves to the time as of which nothing that is held has expired. */
  async #sweepIfDue(): Promise<number> {
    const now = this.#deps.clock();
    if (now !== this.#sweptAt) await this.#sweepAt(now);
    return now;
  }

  async #sweepAt(now: number): Promise<void> {
    const { reserved, retiring } = this.#deps.reservations.at(now);
    const unreserved = { served: 0, remembered: 0 };
    const changes: Change[] = [];
    for (const [key, held] of this.#entries) {
      const entry = withoutExpired(retiring.has(key) ? retired(held) : held, now);
      if (entry !== held) changes.push({ key, entry });
      if (entry === undefined || reserved.has(key)) continue;
      unreserved.remembered++;
      if (isServed(entry)) unreserved.served++;
    }
    const touched = changes.filter(({ key }) => this.serves(key));
    if (changes.length > 0) await this.#write(changes);
    for (const { key } of touched) this.#deps.onChange(key);
    this.#unreserved = unreserved;
    this.#sweptAt = now;
  }

  async #write(changes: Change[]): Promise<void> {
    await this.#deps.store.write(changes).catch(storeFailure(this.#deps.log));
    for (const { key, entry } of changes) {
      if (entry) this.#entries.set(key, entry);
      else this.#entries.delete(key);
    }
  }
}
