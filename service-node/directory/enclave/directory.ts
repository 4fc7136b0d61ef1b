/** A directory whose records only its enclave can read. */

import { ENCLAVE_ROUTES, ENVELOPE_BYTES, UPLOAD_BYTES } from '../../../sdk-ts/wire/enclave.js';
import type { Log } from '../../common/log.js';
import { keepSweeping, openDataFolder } from '../data-folder.js';
import type { Directory } from '../directory.js';
import { createHandler, type Routes } from '../routes.js';
import { UploadPricing } from '../upload-limits.js';
import type { AttestedEnclave } from './attested.js';
import { CallRefused } from './program.js';
import { SealedRecords } from './sealed-records.js';
import { SealedStore } from './sealed-store.js';

const STORE_FILE = 'sealed.mdb';
const KEY_BYTES = 32;

export async function openSealedDirectory(
  { data, capacity, price }: { data: string; capacity: number; price: number },
  enclave: AttestedEnclave,
  log: Log,
): Promise<Omit<Directory, 'publish'>> {
  const folder = await openDataFolder(data, STORE_FILE, SealedStore.open, enclave.clock);
  const { quotes, store, cleanup } = folder;
  const pricing = new UploadPricing(quotes, capacity, price);
  const records = new SealedRecords({ enclave, store, pricing, log });
  try {
    await records.restore();
    await records.sweep();
  } catch (cause) {
    await cleanup.run();
    if (!(cause instanceof CallRefused)) throw cause;
    const advice =
      'Only the same enclave on the same machine opens it; move it away to start empty';
    throw new Error(`cannot use ${STORE_FILE} in ${data}: ${cause.message}. ${advice}`, { cause });
  }

  keepSweeping(records, cleanup);
  const routes: Routes = {
    ...enclave.routes,
    [ENCLAVE_ROUTES.lookup]: {
      maxBytes: ENVELOPE_BYTES + KEY_BYTES,
      answer: ({ body, flow }) => enclave.program.request('lookUp', [body], flow),
    },
    [ENCLAVE_ROUTES.upload]: {
      maxBytes: ENVELOPE_BYTES + UPLOAD_BYTES,
      answer: (request) => records.upload(request),
    },
  };
  const noSuchRoute =
    'this directory is in an enclave: its address must end in #enclave=MEASUREMENT';
  return {
    handle: createHandler(routes, noSuchRoute, log),
    settled: () => records.sweep(),
    close: cleanup.run,
  };
}
