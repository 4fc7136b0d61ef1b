/** Decides the way of a request that is meant for the site: straight on, a queue, or a challenge. */

import { circuitOf } from '../common/http/circuits.js';
import type { Admission } from './admission.js';
import type { Refuse } from './http/refuse.js';
import { audienceOf, tokenIn, type Visit } from './http/visit.js';
import type { Pass, Turn } from './pass.js';
import { Permit } from './permit.js';
import type { Applicant, Place } from './policy/lanes.js';
import type { Policy } from './policy/policy.js';
import { Refusal } from './refusal.js';
import { type RuleOptions, ruleOptionsFor } from './rules.js';
import type { Settings } from './settings/schema.js';
import { SlowTransfers } from './slow-transfers.js';

/** Hands a request to the site, and must see that the permit is left. There is none in open mode. */
export type Forward = (visit: Visit, permit: Permit | undefined) => void;

interface TrafficDeps {
  policy: Policy;
  admission: Admission;
  settings: Pick<Settings, 'rules'>;
  refuse: Refuse;
  fail(visit: Visit, error: unknown): void;
}

type Who = Pick<Applicant, 'queueClass' | 'flow' | 'canAnswer'>;

const SITE_BUSY = new Refusal('site-busy');

export class Traffic {
  /** Each holds buffers here and a connection to the site. */
  readonly slowTransfers = new SlowTransfers(256);
  /** Capped so that no lane's streams can take all of the gate's connections. */
  readonly streams = new SlowTransfers(2048);
  readonly #deps: TrafficDeps;

  constructor(deps: TrafficDeps) {
    this.#deps = deps;
  }

  serve(visit: Visit, forward: Forward): void {
    const { policy, admission, settings, refuse, fail } = this.#deps;
    if (policy.mode === 'open') {
      forward(visit, undefined);
      return;
    }

    const { request } = visit;
    const options = ruleOptionsFor(settings.rules, request.method ?? '', request.url ?? '');
    const isGuarded = policy.isEngaged || options.token === 'required';
    if (isGuarded && options.token !== 'exempt' && tokenIn(request) !== undefined) {
      const spend = async (): Promise<void> => {
        const pass = await admission.admit(visit);
        if (!(pass instanceof Refusal)) return this.#withPass(visit, forward, pass, options);
        policy.noteBadToken();
        refuse(visit, pass);
      };
      spend().catch((error: unknown) => fail(visit, error));
      return;
    }

    const pass = admission.heldPass(visit);
    if (pass instanceof Promise) {
      const again = (): unknown => request.socket.destroyed || this.serve(visit, forward);
      pass.then(again).catch((error: unknown) => fail(visit, error));
    } else if (pass instanceof Refusal) {
      const stranger = this.#asStranger(visit, options);
      if (stranger) this.#queue(visit, forward, stranger);
      else refuse(visit, pass);
    } else {
      this.#withPass(visit, forward, pass, isGuarded ? options : undefined);
    }
  }

  /** Without `options` the request is free: the pass is not used up, but still gives its lane. */
  #withPass(visit: Visit, forward: Forward, pass: Pass, options: RuleOptions | undefined): void {
    if (visit.request.socket.destroyed) return;
    visit.pass = pass;
    if (options) this.#takeTurn(visit, forward, pass, options);
    else this.#queue(visit, forward, pass.applicant);
  }

  /** Undefined if a request without a pass is to be challenged. */
  #asStranger({ request }: Visit, { token }: RuleOptions): Who | undefined {
    const { policy } = this.#deps;
    if (token !== 'exempt' && (token === 'required' || policy.mode === 'siege')) return undefined;
    const canAnswer = token !== 'exempt' && audienceOf(request) !== 'other';
    if (canAnswer && policy.challenges()) return undefined;
    return { queueClass: 'stranger', flow: circuitOf(request.socket), canAnswer };
  }

  #takeTurn(visit: Visit, forward: Forward, pass: Pass, { cost = 1 }: RuleOptions): void {
    const { policy, refuse } = this.#deps;
    let hasBegun = false;
    const turn = pass.enter(cost * policy.costIn(pass.applicant.queueClass), (turn) => {
      hasBegun = true;
      this.#queue(visit, forward, pass.applicant, turn);
    });
    if (turn instanceof Refusal) refuse(visit, turn);
    else if (!hasBegun) visit.response.once('close', () => hasBegun || turn.leave());
  }

  #queue(visit: Visit, forward: Forward, who: Who, turn?: Turn): void {
    const { policy, refuse, fail } = this.#deps;
    const { lanes } = policy;
    const { queueClass, flow, canAnswer = false } = who;
    let isWaiting = true;

    const start = (place: Place): void => {
      isWaiting = false;
      const applicant = { queueClass, flow };
      const { slowTransfers, streams } = this;
      const permit = new Permit(visit, { lanes, slowTransfers, streams, applicant, place, turn });
      try {
        forward(visit, permit);
      } catch (error) {
        permit.leave();
        fail(visit, error);
      }
    };
    const turnAway: Applicant['turnAway'] = (reason) => {
      isWaiting = false;
      // Later, so that whoever was waiting on this pass does not enter the lanes from inside them.
      queueMicrotask(() => {
        turn?.leave();
        try {
          if (reason === 'engaged') this.serve(visit, forward);
          else refuse(visit, SITE_BUSY);
        } catch (error) {
          fail(visit, error);
        }
      });
    };

    const place = lanes.enter({ queueClass, flow, canAnswer, start, turnAway });
    if (!isWaiting) return;
    visit.response.once('close', () => {
      if (!isWaiting) return;
      place.leave();
      turn?.leave();
    });
  }
}
