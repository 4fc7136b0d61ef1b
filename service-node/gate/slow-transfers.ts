import type { Visit } from './http/visit.js';
import type { Standing } from './policy/lanes.js';

/** Only the oldest are compared, so that a newcomer costs the same however many there are. */
const COMPARED = 256;

interface Start {
  at: number;
  bytes: number;
}

/** Transfers that go on without a slot. Past the cap for a standing, the slowest is cut off. */
export class SlowTransfers {
  cutOff = 0;
  readonly #byStanding = new Map<Standing, Map<Visit, Start>>();
  readonly #cap: number;

  constructor(cap: number) {
    this.#cap = cap;
  }

  get size(): number {
    return [...this.#byStanding.values()].reduce((sum, { size }) => sum + size, 0);
  }

  add(visit: Visit, { standing }: { standing: Standing }): void {
    const transfers = this.#byStanding.get(standing) ?? new Map<Visit, Start>();
    if (transfers.has(visit)) return;
    if (transfers.size >= this.#cap) this.#cutOffSlowest(transfers);
    transfers.set(visit, { at: performance.now(), bytes: bytesMoved(visit) });
    this.#byStanding.set(standing, transfers);
  }

  remove(visit: Visit): void {
    for (const transfers of this.#byStanding.values()) transfers.delete(visit);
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
