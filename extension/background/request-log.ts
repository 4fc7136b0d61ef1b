/** The requests that are in scope and under way. A slow one outlasts a sleep of the background page. */

import { coalesce } from '../timers.js';
import type { Cause } from './cause.js';
import type { IdentityRecord } from './identity.js';

export interface RequestRecord {
  site: string;
  cause: Cause;
  identity: IdentityRecord;
}

const MAX_REQUESTS = 2048;

export class RequestLog {
  readonly #records: Map<string, RequestRecord>;

  static async load(): Promise<RequestLog> {
    const { requests = [] } = await browser.storage.session.get('requests');
    return new RequestLog(new Map(requests));
  }

  private constructor(records: Map<string, RequestRecord>) {
    this.#records = records;
  }

  get(requestId: string): RequestRecord | undefined {
    return this.#records.get(requestId);
  }

  /** Call it again after changing the record. */
  set(requestId: string, record: RequestRecord): void {
    this.#records.set(requestId, record);
    if (this.#records.size > MAX_REQUESTS) this.#dropOldest();
    this.#save();
  }

  delete(requestId: string): void {
    if (this.#records.delete(requestId)) this.#save();
  }

  /** A request with no record is not retried. One that has been must keep its limit to the end. */
  #dropOldest(): void {
    for (const [requestId, { identity }] of this.#records) {
      if (identity.limit === undefined) return void this.#records.delete(requestId);
    }
  }

  #save(): void {
    coalesce('requests', () => browser.storage.session.set({ requests: [...this.#records] }));
  }
}
