/** One request's hold on the site: its turn on a pass, and its slot in a lane. */

import { hasBody } from '../common/http/request.js';
import type { Visit } from './http/visit.js';
import type { Turn } from './pass.js';
import type { Applicant, Lanes, Place } from './policy/lanes.js';
import type { SlowTransfers } from './slow-transfers.js';

interface Holdings {
  lanes: Lanes;
  slowTransfers: SlowTransfers;
  streams: SlowTransfers;
  applicant: Pick<Applicant, 'queueClass' | 'flow'>;
  place: Place;
  turn: Turn | undefined;
}

/** An upload that takes longer goes on without its slot. */
const UPLOAD_MS = 250;
const SHEDS_LOAD = new Set([502, 503, 504]);

export class Permit {
  readonly #visit: Visit;
  readonly #held: Holdings;
  #stage: 'uploading' | 'stalled' | 'at-site' | 'answered' | 'left' = 'uploading';
  #timer: NodeJS.Timeout | undefined;
  #resume: (() => void) | undefined;

  constructor(visit: Visit, held: Holdings) {
    this.#visit = visit;
    this.#held = held;
    if (!hasBody(visit.request)) {
      this.#markSent();
      return;
    }
    this.#timer = setTimeout(() => {
      if (this.#stage === 'uploading') this.#stage = 'stalled';
      this.stall();
    }, UPLOAD_MS);
  }

  /** The visitor, not the site, is what the transfer waits for. */
  stall(): void {
    this.#held.place.leave();
    if (this.#stage !== 'left') this.#held.slowTransfers.add(this.#visit, this.#held.applicant);
  }

  /**
   * Calls `send` when the end of an upload may go to the site. One that has lost its slot queues
   * again, or many could be finished at the same moment.
   */
  beforeEndOfUpload(send: () => void): void {
    if (this.#stage === 'uploading') this.#markSent();
    if (this.#stage !== 'stalled') {
      send();
      return;
    }
    this.#resume = send;
    const start = (place: Place): void => {
      this.#held.place = place;
      // It now waits for the site, and cutting it off would lose the answer to a form.
      this.#held.slowTransfers.remove(this.#visit);
      this.#markSent();
      this.#carryOn();
    };
    const { lanes, applicant } = this.#held;
    this.#held.place = lanes.enter({ ...applicant, isResuming: true, start, turnAway() {} });
  }

  answered(status: number): void {
    if (this.#stage === 'left') return;
    this.#held.place.answered(SHEDS_LOAD.has(status) ? 'failed' : 'answered');
    if (this.#stage === 'stalled') this.#held.place.leave();
    this.#stage = 'answered';
    this.#carryOn();
  }

  /** An event stream or a WebSocket, which is mostly idle. */
  becomeStream(): void {
    this.#held.place.leave();
    this.#held.turn?.becomeStream();
    if (this.#stage !== 'left') this.#held.streams.add(this.#visit, this.#held.applicant);
  }

  readonly leave = (): void => {
    // Some sites start work on the headers, so hanging up in mid-upload frees no slot early.
    const lingers = this.#stage === 'uploading';
    if (this.#stage === 'left') return;
    this.#stage = 'left';
    this.#held.turn?.leave();
    this.#held.slowTransfers.remove(this.#visit);
    this.#held.streams.remove(this.#visit);
    if (lingers) return;
    clearTimeout(this.#timer);
    this.#held.place.leave();
  };

  #markSent(): void {
    clearTimeout(this.#timer);
    this.#stage = 'at-site';
    this.#held.place.sent();
  }

  #carryOn(): void {
    const resume = this.#resume;
    this.#resume = undefined;
    resume?.();
  }
}
