/** Puts a directory together: the records on disk, the table that serves them, and the routes. */

import { mkdir } from 'node:fs/promises';
import type { RequestListener } from 'node:http';
import { join } from 'node:path';
import { loadEquix } from '../../sdk-ts/equix/module.js';
import { messageOf, PosternError } from '../../sdk-ts/errors.js';
import { loadOnion } from '../../sdk-ts/onion/module.js';
import { Periods } from '../../sdk-ts/onion/periods.js';
import { type Clock, systemClock } from '../clock.js';
import { Quotes } from '../issuer/quotes.js';
import { loadSecret, type Secret } from '../issuer/secret.js';
import type { Log } from '../log.js';
import { lockFolder, type Unlock } from '../store/folder-lock.js';
import { RecordStore } from './record-store.js';
import { Records } from './records.js';
import { Reservations } from './reservations.js';
import { createHandler } from './routes.js';
import { ServedTable } from './served-table.js';
import { DEFAULTS, type DirectorySettings, MAX_CAPACITY } from './settings.js';
import { type Offer, Toll } from './toll.js';
import { checkCommitments, checkDescriptor } from './uploads.js';

export interface Directory {
  handle: RequestListener;
  /** Takes a descriptor as its route would, with no work paid. Rejects with the reason if refused. */
  publish(text: string): Promise<void>;
  /** Resolves once lookups see everything that was acknowledged, and nothing that has expired. */
  settled(): Promise<void>;
  close(): Promise<void>;
}

const SWEEP_MS = 15_000;

export async function openDirectory(
  given: DirectorySettings,
  log: Log,
  clock: Clock = systemClock,
): Promise<Directory> {
  const { data, capacity, price, publishSeconds, periodMinutes, listed } = {
    ...DEFAULTS,
    ...given,
  };
  const [onion, equix] = await Promise.all([loadOnion(), loadEquix()]);
  const reservations = new Reservations(onion, new Periods(onion, periodMinutes), listed);
  checkCapacity(capacity, reservations.slots);
  const { secret, store, unlock } = await openData(data);

  const toll = new Toll(new Quotes({ secret, equix, clock }), capacity - reservations.slots, price);
  const onChange = (key: string): void => table.change(key);
  const records = new Records({ store, reservations, toll, clock, log, onChange });
  const table = new ServedTable(records, publishSeconds, log);
  const publish = async (offer: Offer): Promise<void> =>
    records.putDescriptor(checkDescriptor(onion, offer.body, clock()), offer);
  const commit = async (offer: Offer): Promise<void> =>
    records.putCommitments(checkCommitments(onion, offer.body, clock()), offer);

  // A failure is logged where it happens, and the next round tries again.
  const sweep = (): Promise<void> => records.sweep().catch(() => {});
  const sweeping = setInterval(sweep, SWEEP_MS).unref();
  const close = async (): Promise<void> => {
    clearInterval(sweeping);
    await table.close();
    await sweep();
    await store.close();
    await unlock();
  };

  try {
    await records.sweep();
    // A lower capacity or a longer list drops nothing, as long as the largest table has room.
    if (records.unreserved + reservations.slots > MAX_CAPACITY) {
      const held = `the store holds ${records.unreserved} other records`;
      throw new Error(`cannot reserve ${reservations.slots} slots: ${held}`);
    }
    await table.start();
  } catch (error) {
    await close();
    throw error;
  }
  return {
    handle: createHandler({ table, publish, commit, log }),
    publish: (text) => publish({ body: Buffer.from(text), work: undefined }),
    settled: () => records.sweep().then(() => table.settled()),
    close,
  };
}

function checkCapacity(capacity: number, reserved: number): void {
  if (!Number.isInteger(capacity) || capacity < 1 || capacity > MAX_CAPACITY) {
    throw new PosternError('invalid-argument', `the capacity must be from 1 to ${MAX_CAPACITY}`);
  }
  if (capacity < reserved) {
    const message = `the listed addresses need a capacity of ${reserved}, three slots each, and it is ${capacity}`;
    throw new PosternError('invalid-argument', message);
  }
}

async function openData(
  folder: string,
): Promise<{ secret: Secret; store: RecordStore; unlock: Unlock }> {
  const cannotUse = (what: string) => (cause: unknown) => {
    throw new Error(`cannot use ${what}: ${messageOf(cause)}`, { cause });
  };
  const [secretFile, storeFile] = [join(folder, 'quote-secret'), join(folder, 'records.mdb')];
  const unlock = await mkdir(folder, { recursive: true, mode: 0o700 })
    .then(() => lockFolder(folder, 'directory'))
    .catch(cannotUse(`the data folder ${folder}`));
  try {
    return {
      secret: await loadSecret(secretFile).catch(cannotUse(`the secret file ${secretFile}`)),
      store: await RecordStore.open(storeFile).catch(cannotUse(`the store ${storeFile}`)),
      unlock,
    };
  } catch (error) {
    await unlock();
    throw error;
  }
}
