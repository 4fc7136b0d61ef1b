import type { Visit } from './http/visit.js';
import type { QueueClass } from './policy/lanes.js';

/** Only the oldest are compared, so that a newcomer costs the same however many there are. */
const COMPARED = 256;

interface Start {
  at: number;
  bytes: number;
}

/** Transfers that go on without a slot. Past the cap for a queue class, the slowest is cut off. */
export class SlowTransfers {
  cutOff = 0;
  readonly #byClass = new Map<QueueClass, Map<Visit, Start>>();
  readonly #cap: number;

  constructor(cap: number) {
    this.#cap = cap;
  }

  get size(): number {
    return [...this.#byClass.values()].reduce((sum, { size }) => sum + size, 0);
  }

  add(visit: Visit, { queueClass }: { queueClass: QueueClass }): void {
    const transfers = this.#byClass.get(queueClass) ?? new Map<Visit, Start>();
    if (transfers.has(visit)) return;
    if (transfers.size >= this.#cap) this.#cutOffSlowest(transfers);
    transfers.set(visit, { at: performance.now(), bytes: bytesMoved(visit) });
    this.#byClass.set(queueClass, transfers);
  }

  remove(visit: Visit): void {
    for (const transfers of this.#byClass.values()) transfers.delete(visit);
  }

  #cutOffSlowest(transfers: Map<Visit, Start>): void {
    const now = performance.now();
    let slowest: { visit: Visit; pace: number } | undefined;
    let compared = 0;
    for (const [visit, { at, bytes }] of transfers) {
      if (++compared > COMPARED) break;
      const pace = (bytesMoved(visit) - bytes + 1) / (now - at);
      if (slowest === undefined || pace < slowest.pace) slowest = { visit, pace };
    }
    if (slowest === undefined) return;
    transfers.delete(slowest.visit);
    slowest.visit.request.socket.destroy();
    this.cutOff += 1;
  }
}

function bytesMoved({ request: { socket } }: Visit): number {
  return socket.bytesRead + socket.bytesWritten;
}
