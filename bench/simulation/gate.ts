/** The gate's real policy, before a simulated site. */

import type { QueueClass } from '../../service-node/gate/policy/lanes.js';
import { Policy, type PolicySettings, TICK_MS } from '../../service-node/gate/policy/policy.js';
import { DEFAULTS } from '../../service-node/gate/settings/schema.js';
import type { Simulator } from './simulator.js';
import type { Site } from './sites.js';

export type Outcome = 'answered' | 'failed' | 'challenged' | 'turned-away';

export interface Request {
  queueClass: QueueClass;
  flow?: unknown;
  canAnswer?: boolean;
}

export interface Tally {
  outcomes: Record<Outcome, number>;
  /** Of those that were answered, in milliseconds. */
  latencies: number[];
  stop(): void;
}

export class SimulatedGate {
  readonly policy: Policy;
  readonly #simulator: Simulator;
  readonly #site: Site;

  constructor(simulator: Simulator, site: Site, settings: Partial<PolicySettings> = {}) {
    this.#simulator = simulator;
    this.#site = site;
    this.policy = new Policy(simulator.stopwatch, { ...DEFAULTS, ...settings });
    const tick = (): void => this.policy.tick(86_400 - ((simulator.now / 1000) % 86_400));
    simulator.repeat(() => TICK_MS, tick);
  }

  ask(
    { queueClass, flow = {}, canAnswer = false }: Request,
    done: (outcome: Outcome) => void,
  ): void {
    if (canAnswer && this.policy.challenges()) {
      done('challenged');
      return;
    }
    this.policy.lanes.enter({
      queueClass,
      flow,
      canAnswer,
      start: (place) => {
        place.sent();
        this.#site((outcome) => {
          place.answered(outcome);
          place.leave();
          done(outcome);
        });
      },
      turnAway: (reason) => done(reason === 'engaged' ? 'challenged' : 'turned-away'),
    });
  }

  /** Requests that come at their own pace, whatever becomes of them. */
  traffic(perSecond: number, request: Request): Tally {
    const outcomes = { answered: 0, failed: 0, challenged: 0, 'turned-away': 0 };
    const latencies: number[] = [];
    const stop = this.#simulator.atRate(perSecond, () => {
      const began = this.#simulator.now;
      this.ask(request, (outcome) => {
        outcomes[outcome] += 1;
        if (outcome === 'answered') latencies.push(this.#simulator.now - began);
      });
    });
    return { outcomes, latencies, stop };
  }
}
