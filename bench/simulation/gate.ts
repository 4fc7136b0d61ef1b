/** The gate's real policy, before a simulated site. */

import { Balance } from '../../service-node/gate/policy/balance.js';
import type { QueueClass } from '../../service-node/gate/policy/classes.js';
import { Flow } from '../../service-node/gate/policy/flow.js';
import type { Holder, Job, Kind, Rejection } from '../../service-node/gate/policy/job.js';
import { Policy, type PolicySettings, TICK_MS } from '../../service-node/gate/policy/policy.js';
import { outcomeOf } from '../../service-node/gate/policy/refusals.js';
import { DEFAULTS } from '../../service-node/gate/settings/schema.js';
import { Simulator } from './simulator.js';
import { type Shape, SimulatedSite } from './sites.js';

export type Outcome = 'answered' | 'failed' | 'cut' | 'left' | Rejection;

export interface Request {
  target: string;
  kind: Kind;
  /** By default a new one. */
  circuit?: Flow | undefined;
  pass?: Holder | undefined;
  hasToken?: boolean;
  /** How long the visitor stays once it is at the site. */
  stayMs?: number | undefined;
  /** It has a body, which ends at this time. A front server takes that in without a worker. */
  sentAt?: number | undefined;
}

export interface Tally {
  outcomes: Partial<Record<Outcome, number>>;
  /** Of those that were answered, in milliseconds. */
  latencies: number[];
  stop(): void;
}

const NO_RULE = {};
/** As the reverse proxy gives up on a site that stays silent. */
const UPSTREAM_MS = 280_000;

export function newPass(queueClass: QueueClass, tokens = 1): Holder {
  return { queueClass, flow: new Flow(), balance: new Balance(tokens) };
}

export class SimulatedGate {
  readonly simulator: Simulator;
  readonly site: SimulatedSite;
  readonly policy: Policy;

  constructor(seed: number, shape: Partial<Shape> = {}, settings: Partial<PolicySettings> = {}) {
    const simulator = new Simulator(seed);
    this.simulator = simulator;
    this.site = new SimulatedSite(simulator, shape);
    this.policy = new Policy(simulator.stopwatch, { ...DEFAULTS, ...settings });
    this.policy.lanes.site.health.prober = (path, done) => {
      let [isGivenUp, status] = [false, 0];
      this.site.request(path, {
        answer: (it) => {
          status = it;
        },
        end: () => isGivenUp || done(outcomeOf(status)),
      });
      return () => {
        isGivenUp = true;
      };
    };
    const tick = (): void => this.policy.tick(86_400 - ((simulator.now / 1000) % 86_400));
    simulator.repeat(() => TICK_MS, tick);
  }

  /** `done` is never called at once. */
  ask(request: Request, done: (outcome: Outcome) => void): void {
    const { simulator } = this;
    const { target, kind, circuit = new Flow(), pass, hasToken, stayMs, sentAt } = request;
    const hasBody = sentAt !== undefined || target.startsWith('/upload');
    let isOver = false;
    let hangUp = (): void => {};
    const finish = (outcome: Outcome): void => {
      if (!isOver) simulator.after(0, () => done(outcome));
      isOver = true;
    };
    const cut = (): void => {
      hangUp();
      finish('cut');
    };
    const start = (job: Job): void => {
      if (sentAt === undefined) reach(job);
      else
        simulator.after(
          Math.max(0, sentAt - simulator.now),
          () => isOver || job.finishUpload(() => reach(job)),
        );
    };
    const reach = (job: Job): void => {
      hangUp = this.site.request(target, {
        answer: (status) => {
          job.answered(status, !/^\/(poll|events|file)/.test(target));
          if (job.isAbandoned) simulator.after(0, () => leave(job));
        },
        end() {
          job.release();
          finish(job.status === 200 ? 'answered' : 'failed');
        },
      });
      if (stayMs !== undefined) simulator.after(stayMs, () => leave(job));
      if (!target.startsWith('/hang')) return;
      simulator.after(UPSTREAM_MS, () => {
        job.release(false);
        finish('failed');
      });
    };
    const leave = (job: Job): void => {
      finish('left');
      job.isAbandoned = true;
      if (!job.isTransfer) return;
      hangUp();
      job.release(false);
    };
    const method = hasBody ? 'POST' : 'GET';
    const rule = NO_RULE;
    this.policy.enter({
      method,
      target,
      hasBody,
      kind,
      circuit,
      pass,
      hasToken,
      rule,
      start,
      turnAway: finish,
      cut,
    });
  }

  /** Requests that come at their own pace, whatever becomes of them. */
  traffic(perSecond: number, request: () => Request): Tally {
    const outcomes: Tally['outcomes'] = {};
    const latencies: number[] = [];
    const stop = this.simulator.atRate(perSecond, () => {
      const began = this.simulator.now;
      this.ask(request(), (outcome) => {
        outcomes[outcome] = (outcomes[outcome] ?? 0) + 1;
        if (outcome === 'answered') latencies.push(this.simulator.now - began);
      });
    });
    return { outcomes, latencies, stop };
  }
}
