/** Puts a directory together: the records on disk, what serves them, and the routes. */

import type { RequestListener } from 'node:http';
import { invalid } from '../../sdk-ts/errors.js';
import { loadOnion } from '../../sdk-ts/onion/module.js';
import { Periods } from '../../sdk-ts/onion/periods.js';
import {
  DIRECTORY_ROUTES,
  MAX_COMMITMENTS_BYTES,
  MAX_DESCRIPTOR_FILE_BYTES,
} from '../../sdk-ts/wire/directory.js';
import type { Clock } from '../common/clock.js';
import type { Log } from '../common/log.js';
import type { Backend, CreateBackend } from './backend.js';
import { keepSweeping, maskedClockIn, openDataFolder } from './data-folder.js';
import { ServedTable } from './lattice/served-table.js';
import { RecordStore } from './record-store.js';
import { Records } from './records.js';
import { Reservations } from './reservations.js';
import { createHandler, type Route } from './routes.js';
import { DEFAULTS, type DirectorySettings, MAX_CAPACITY } from './settings.js';
import { UploadPricing, type UploadRequest } from './upload-limits.js';
import { checkCommitments, checkDescriptor } from './uploads.js';

export interface Directory {
  handle: RequestListener;
  /** What its operator should know about the way that it answers. */
  notes?: string[];
  /** Takes a descriptor as its route would, with no work paid. Rejects with the reason if refused. */
  publish(text: string): Promise<void>;
  /** Resolves once lookups see everything that was acknowledged, and nothing that has expired. */
  settled(): Promise<void>;
  close(): Promise<void>;
}

/** The flow of what the directory publishes itself. */
const OWN_UPLOADS = {};

/** Without `serve`, it answers by lattice PIR. Without a clock, it keeps its folder's masked one. */
export async function openDirectory(
  given: DirectorySettings,
  log: Log,
  givenClock?: Clock,
  serve?: CreateBackend,
): Promise<Directory> {
  const settings = { ...DEFAULTS, ...given };
  const { data, capacity, price, publishSeconds, periodMinutes, listed } = settings;
  const onion = await loadOnion();
  const reservations = new Reservations(onion, new Periods(onion, periodMinutes), listed);
  checkCapacity(capacity, reservations.slots);
  const clock = givenClock ?? (await maskedClockIn(data));
  const folder = await openDataFolder(data, 'records.mdb', RecordStore.open, clock);
  const { quotes, store, cleanup } = folder;

  const pricing = new UploadPricing(quotes, capacity - reservations.slots, price);
  const onChange = (key: string): void => backend.change(key);
  const records = new Records({ store, reservations, pricing, clock, log, onChange });
  const room = (): number => Math.max(capacity, records.unreserved + reservations.slots);
  const backend: Backend =
    serve?.(records) ?? new ServedTable(records, { capacity: room, publishSeconds }, log);
  const publish = async (request: UploadRequest): Promise<void> => {
    const upload = checkDescriptor(onion, request.body, clock());
    backend.validate?.(upload);
    await records.putDescriptor(upload, request);
  };
  const commit = async (request: UploadRequest): Promise<void> => {
    const upload = checkCommitments(onion, request.body, clock());
    backend.validate?.(upload);
    await records.putCommitments(upload, request);
  };
  const routes = {
    [DIRECTORY_ROUTES.publish]: uploadRoute(publish, MAX_DESCRIPTOR_FILE_BYTES),
    [DIRECTORY_ROUTES.commit]: uploadRoute(commit, MAX_COMMITMENTS_BYTES),
    ...backend.routes,
  };

  keepSweeping(records, cleanup);
  cleanup.use(backend);
  await records.sweep().catch(cleanup.fail);
  // A lower capacity or a longer list drops nothing, as long as the largest table has room.
  if (room() > MAX_CAPACITY) {
    const held = `the store holds ${records.unreserved} other records`;
    await cleanup.fail(new Error(`cannot reserve ${reservations.slots} slots: ${held}`));
  }
  await backend.start().catch(cleanup.fail);
  return {
    handle: createHandler(routes, backend.noSuchRoute, log),
    notes: backend.notes?.() ?? [],
    publish: (text) => publish({ body: Buffer.from(text), work: undefined, flow: OWN_UPLOADS }),
    settled: () => records.sweep().then(() => backend.settled()),
    close: cleanup.run,
  };
}

function uploadRoute(take: (request: UploadRequest) => Promise<void>, maxBytes: number): Route {
  return { maxBytes, answer: (request) => take(request).then(() => 'stored\n') };
}

function checkCapacity(capacity: number, reserved: number): void {
  if (!Number.isInteger(capacity) || capacity < 1 || capacity > MAX_CAPACITY) {
    throw invalid(`the capacity must be from 1 to ${MAX_CAPACITY}`);
  }
  if (capacity < reserved) {
    const message = `the listed addresses need a capacity of ${reserved}, three slots each, and it is ${capacity}`;
    throw invalid(message);
  }
}
