/** Takes a request that is meant for the site to the policy, and acts on what that decides. */

import type { Socket } from 'node:net';
import { circuitOf } from '../common/http/circuits.js';
import { rankConnection } from '../common/http/connections.js';
import { hasBody } from '../common/http/request.js';
import { noteServed } from '../common/http/turns.js';
import type { Admission } from './admission.js';
import { comesFromOwnPage } from './http/own-pages.js';
import type { Refuse } from './http/refuse.js';
import { audienceOf, kindOf, tokenIn, type Visit } from './http/visit.js';
import type { Members } from './members/members.js';
import { OpenPages } from './open-pages.js';
import { type Pass, StandingPass } from './pass.js';
import type { PassTable } from './pass-table.js';
import { laneOf, rankOf } from './policy/classes.js';
import { Flow } from './policy/flow.js';
import type { Job, Rejection } from './policy/job.js';
import type { Policy } from './policy/policy.js';
import { Refusal } from './refusal.js';
import { type RuleOptions, ruleOptionsFor } from './rules.js';
import type { Settings } from './settings/schema.js';

/** Hands a request to the site, and must see that the job is released. There is none in open mode. */
export type Forward = (visit: Visit, job: Job | undefined) => void;

interface TrafficDeps {
  policy: Policy;
  admission: Admission;
  passes: PassTable;
  members: Pick<Members, 'passFor'>;
  settings: Pick<Settings, 'rules'>;
  refuse: Refuse;
  fail(visit: Visit, error: unknown): void;
}

export class Traffic {
  readonly #deps: TrafficDeps;
  readonly #openPages = new OpenPages();
  readonly #flows = new WeakMap<object, Flow>();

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
    const { method = '', url = '', rawHeaders } = request;
    const rule = ruleOptionsFor(settings.rules, method, url, rawHeaders);
    const isGuarded = policy.isEngaged || rule.token === 'required';
    const spends = isGuarded && rule.token !== 'exempt' && tokenIn(request) !== undefined;
    const held = spends ? admission.admit(visit) : admission.heldPass(visit);
    if (!(held instanceof Promise)) {
      this.#enter(visit, forward, rule, held);
      return;
    }
    const goOn = (pass: Pass | Refusal): void => {
      if (spends && pass instanceof Refusal) {
        policy.noteBadToken();
        refuse(visit, pass);
      } else if (!request.socket.destroyed) {
        this.#enter(visit, forward, rule, pass);
      }
    };
    held.then(goOn).catch((error: unknown) => fail(visit, error));
  }

  #enter(visit: Visit, forward: Forward, rule: RuleOptions, shown: Pass | Refusal): void {
    const { policy, passes, fail } = this.#deps;
    const { request, response } = visit;
    const held = this.#bestPass(visit, shown);
    const pass = held instanceof Refusal ? undefined : held;
    const isGuarded = policy.isEngaged || rule.token === 'required';
    const kind = kindOf(request);
    const isFromOpenPage = (kind === 'fetch' || kind === 'file') && comesFromOwnPage(visit);
    const keepsPlace = isFromOpenPage && rule.token !== 'required';
    if (pass) this.#openPages.noteHolder(request.socket, pass.flow);
    visit.pass = pass;
    const job = policy.enter({
      method: request.method ?? '',
      target: request.url ?? '',
      hasBody: hasBody(request),
      kind,
      isFromOpenPage,
      circuit: this.#flowOf(request.socket),
      pass: pass ?? (keepsPlace ? this.#openPages.holderFor(visit) : undefined),
      // A new circuit would bring only one token again, and a key's holder may have no way to pay.
      hasToken:
        visit.hasSpentToken ||
        visit.access !== undefined ||
        (pass?.isIntroduced && !pass.balance.isUsedUp),
      rule,
      start: (job) => {
        noteServed(request.socket);
        if (pass && job.balance) passes.renew(visit, pass);
        const isHeldBack = laneOf(job.queueClass) === 'unverified' && job.queueClass !== 'waited';
        visit.needsToken = isHeldBack && policy.isEngaged && rule.token !== 'exempt';
        try {
          forward(visit, job);
        } catch (error) {
          job.release();
          fail(visit, error);
        }
      },
      turnAway: (reason) => {
        try {
          // It queued on a calm gate, which spends no token.
          const mayPay = reason === 'token-needed' && !isGuarded && tokenIn(request) !== undefined;
          if (mayPay) this.serve(visit, forward);
          else this.#turnAway(visit, rule, held, reason);
        } catch (error) {
          fail(visit, error);
        }
      },
      cut() {
        visit.cut?.();
        request.socket.destroy();
      },
    });
    if (job === undefined || job.state === 'done') return;
    rankConnection(request.socket, rankOf(job.queueClass), job.flow);
    const charged = job.balance && pass;
    if (charged) passes.noteChange(charged);
    response.on('close', () => {
      if (job.state === 'waiting' && !job.heldBack) job.release();
      if (charged) passes.noteChange(charged);
    });
  }

  /** A member's own pass, unless it is too low for a page and they hold another. */
  #bestPass(visit: Visit, shown: Pass | Refusal): Pass | Refusal {
    const { members, policy } = this.#deps;
    const standing = visit.access ?? members.passFor(visit);
    if (standing === undefined) return shown;
    if (shown instanceof Refusal || shown.balance.isUsedUp) return standing;
    const { balance } = standing;
    const isLow =
      balance.isUsedUp || balance.tokens < policy.need('member', visit.request.url ?? '');
    return isLow || visit.hasSpentToken ? shown : standing;
  }

  #turnAway(visit: Visit, rule: RuleOptions, held: Pass | Refusal, reason: Rejection): void {
    const { policy, refuse } = this.#deps;
    // The extension can answer for an open page, once waiting has not helped.
    const wouldTokenHelp =
      policy.isEngaged &&
      rule.token !== 'exempt' &&
      audienceOf(visit.request) === 'script' &&
      (held instanceof Refusal || held.balance.isUsedUp);
    if (reason === 'pass-used-up' && !(held instanceof Refusal)) this.#retire(held);
    if (reason === 'token-needed' || (reason === 'site-busy' && wouldTokenHelp)) {
      refuse(visit, held instanceof Refusal ? held : new Refusal('pass-used-up'));
    } else {
      refuse(visit, new Refusal(reason));
    }
  }

  /** What is too little for any page is given up, so that the next payment starts a pass of its own. */
  #retire(pass: Pass): void {
    const { policy, passes } = this.#deps;
    const isLow = pass.balance.tokens < policy.need(pass.queueClass, '/');
    const isSpent = pass.flow.servedAt > -Infinity && !(pass instanceof StandingPass);
    if (isLow && isSpent) pass.balance.tokens = 0;
    passes.noteChange(pass);
  }

  #flowOf(socket: Socket): Flow {
    const circuit = circuitOf(socket);
    let flow = this.#flows.get(circuit);
    if (flow === undefined) {
      flow = new Flow();
      this.#flows.set(circuit, flow);
    }
    return flow;
  }
}
