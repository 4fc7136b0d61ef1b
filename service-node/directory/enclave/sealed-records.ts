/** The host's part in keeping records that it cannot read: it counts slots, charges for them and stores them. */

import { readUint16, split, uint16, uint32 } from '../../../sdk-ts/wire/bytes.js';
import { MAX_COMMITMENTS_BYTES } from '../../../sdk-ts/wire/directory.js';
import type { Log } from '../../common/log.js';
import { storeFailure } from '../refusal.js';
import { type UploadPricing, UploadQueue, type UploadRequest } from '../upload-limits.js';
import type { AttestedEnclave } from './attested.js';
import type { SealedStore } from './sealed-store.js';

interface SealedRecordsDeps {
  enclave: AttestedEnclave;
  store: SealedStore;
  pricing: UploadPricing;
  log: Log;
}

/** The first byte of an upload's result. */
const UPLOAD = { refused: 0, newSlot: 1, lapsedSlot: 2, stored: 3 };
/** A nonce, a code, a length, the longest commitments and a tag. */
const REPLY_BYTES = 24 + 3 + MAX_COMMITMENTS_BYTES + 16;

export class SealedRecords {
  readonly #deps: SealedRecordsDeps;
  readonly #queue = new UploadQueue();
  readonly #used: Set<number>;

  constructor(deps: SealedRecordsDeps) {
    this.#deps = deps;
    this.#used = new Set(deps.store.numbers());
  }

  async restore(): Promise<void> {
    const { enclave, store } = this.#deps;
    for (const slot of this.#used)
      await enclave.program.call('restore', uint16(slot), store.read(slot));
  }

  sweep(): Promise<void> {
    const { enclave, store } = this.#deps;
    return this.#queue.run(async () => {
      const result = await enclave.program.call('sweep', uint32(enclave.clock()));
      const freed = split(result, 2).map((bytes) => readUint16(bytes));
      for (const slot of freed) this.#used.delete(slot);
      await store.remove(freed).catch(storeFailure(this.#deps.log));
    });
  }

  /** Resolves to the enclave's reply, once what it took is on disk. */
  upload(request: UploadRequest): Promise<Uint8Array> {
    return this.#queue.upload(() => this.#upload(request), request.flow);
  }

  async #upload(request: UploadRequest): Promise<Uint8Array> {
    const { enclave, store, pricing } = this.#deps;
    const now = uint32(enclave.clock());
    const submit = (isPaid: boolean): Promise<Buffer> =>
      enclave.program.request('upload', [now, Uint8Array.of(Number(isPaid)), request.body]);

    let result = await submit(false);
    if (result[0] === UPLOAD.newSlot || result[0] === UPLOAD.lapsedSlot) {
      const occupancy = (slots: number) => ({ served: slots, remembered: slots });
      const after = occupancy(this.#used.size + Number(result[0] === UPLOAD.newSlot));
      pricing.checkRoom(occupancy(this.#used.size), after);
      pricing.charge(after, request);
      result = await submit(true);
    }
    if (result[0] !== UPLOAD.stored) return result.subarray(1);
    const slot = readUint16(result, 1);
    this.#used.add(slot);
    await store.write(slot, result.subarray(3 + REPLY_BYTES)).catch(storeFailure(this.#deps.log));
    return result.subarray(3, 3 + REPLY_BYTES);
  }
}
