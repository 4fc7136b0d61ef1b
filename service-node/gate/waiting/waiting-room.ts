/** The route that gives out tickets, and passes for them. The challenge page frames or fetches it. */

import type { IncomingMessage, OutgoingHttpHeaders } from 'node:http';
import type { Clock, Stopwatch } from '../../common/clock.js';
import { sha256 } from '../../common/hash.js';
import { circuitOf } from '../../common/http/circuits.js';
import { queryOf } from '../../common/http/request.js';
import type { Secret } from '../../common/secret.js';
import type { Admission } from '../admission.js';
import { respondWith } from '../http/respond.js';
import type { Visit } from '../http/visit.js';
import { waitingFrame } from '../pages/waiting-frame.js';
import type { Pass } from '../pass.js';
import type { PassTable } from '../pass-table.js';
import type { Policy } from '../policy/policy.js';
import { Refusal } from '../refusal.js';
import type { Settings } from '../settings/schema.js';
import type { SiteClocks } from '../site-clocks.js';
import { briefLedger, type Store } from '../store/store.js';
import { CLEAR_BOTH, hasMark, SET_MARK, setTicket, ticketsIn } from './cookies.js';
import { ASK_SECONDS, NEXT_STEPS, WAIT_HEADER, type WaitState } from './names.js';
import { Pace } from './pace.js';
import { MAX_USED, TICKET_SECONDS, TicketQueue } from './ticket-queue.js';
import { type OpenTicket, Tickets } from './tickets.js';

interface Answer {
  state: WaitState;
  cookies: string[];
}

/** A browser may restore a frame's address long after its cookies have expired. */
const RECENT_SECONDS = 60;
/** Some dozens of pages, whose quick files cost next to nothing. */
const WAITED_REQUESTS = 150;

interface WaitingRoomDeps {
  policy: Policy;
  settings: Settings;
  admission: Admission;
  passes: PassTable;
  store: Pick<Store, 'record'>;
  secret: Secret;
  clock: Clock;
  clocks: SiteClocks;
  stopwatch: Stopwatch;
}

export class WaitingRoom {
  readonly #deps: WaitingRoomDeps;
  readonly #tickets: Tickets;
  readonly #pace: Pace;
  readonly #queue: TicketQueue;
  /** The ticket that each circuit was last given. */
  readonly #given = new WeakMap<object, { site: string; value: string }>();

  constructor(deps: WaitingRoomDeps) {
    this.#deps = deps;
    this.#tickets = new Tickets(deps.secret, deps.clocks);
    this.#pace = new Pace(deps.policy.lanes, deps.settings, deps.stopwatch);
    this.#queue = new TicketQueue(deps.clock, deps.stopwatch);
  }

  readonly serve = async (visit: Visit): Promise<void> => {
    const query = queryOf(visit.request);
    const nextStep = NEXT_STEPS.find((known) => known === query.get('then')) ?? 'refresh';
    const now = this.#deps.clocks(visit.site).now();
    const hasJustAsked = now - Number(query.get('asked')) < RECENT_SECONDS;
    const { state, cookies } = await this.#answer(visit, hasJustAsked);

    const headers: OutgoingHttpHeaders = { [WAIT_HEADER]: state, 'set-cookie': cookies };
    // In a page that refreshes, a second timer could ask just as the first cuts off the answer.
    if (nextStep !== 'refresh' && (state === 'early' || state === 'queued')) {
      headers.refresh = `${ASK_SECONDS}; url=?then=${nextStep}&asked=${now}`;
    }
    respondWith(visit, 200, waitingFrame(state, nextStep), headers);
  };

  async #answer(visit: Visit, hasJustAsked: boolean): Promise<Answer> {
    const { policy, settings, admission, passes, clock } = this.#deps;
    const { request, site } = visit;
    const isPassAsked =
      policy.isEngaged ||
      (policy.mode !== 'open' && settings.rules.some(({ token }) => token === 'required'));
    const shown = ticketsIn(request.headers.cookie);
    const hasCookies = shown.length > 0 || hasMark(request);
    const held = isPassAsked ? await admission.livePass(visit) : undefined;
    const lacks = (pass: Pass): boolean => pass.balance.tokens < policy.need(pass.queueClass, '/');
    if (held === undefined || !(held instanceof Refusal || lacks(held))) {
      return { state: 'ready', cookies: hasCookies ? CLEAR_BOTH : [] };
    }
    if (hasJustAsked && !hasCookies) return { state: 'no-cookies', cookies: [] };

    const circuit = accountableCircuit(request);
    const ticket = shown.map((value) => this.#open(site, value)).find(Boolean);
    const startAgain = (): Answer => ({
      state: 'early',
      cookies: [setTicket(this.#ticketFor(site, circuit)), SET_MARK],
    });
    if (ticket === undefined) return startAgain();
    const perSecond = passes.hasRoomFor('waited') ? this.#pace.perSecond : 0;
    const place = { id: ticket.id, issued: clock() - ticket.age };
    const state = this.#queue.ask(place, circuit, perSecond);
    if (state !== 'ready') return { state, cookies: [SET_MARK] };
    if (await this.#wasUsedElsewhere(ticket)) return startAgain();
    this.#pace.noteGiven();
    passes.mint(visit, 'waited', Math.min(1, WAITED_REQUESTS / settings.passRequests));
    return { state, cookies: [visit.newPass ?? '', ...CLEAR_BOTH] };
  }

  /** Before a restart, or at a replica. While the store is away, the line goes on without it. */
  async #wasUsedElsewhere({ id, issued }: OpenTicket): Promise<boolean> {
    const ledger = briefLedger('ticket', issued + TICKET_SECONDS, MAX_USED);
    const name = sha256(id);
    return (await this.#deps.store.record(ledger, name, 1).catch(() => {})) === 'limit-reached';
  }

  #open(site: string, value: string): OpenTicket | undefined {
    const ticket = this.#tickets.open(site, value);
    return ticket && !this.#queue.isUsed(ticket) ? ticket : undefined;
  }

  /** The same one while it is good, whatever `Host` says, or a circuit could gather many. */
  #ticketFor(site: string, circuit: object): string {
    const given = this.#given.get(circuit);
    if (given !== undefined && this.#open(given.site, given.value)) return given.value;
    const value = this.#tickets.issue(site);
    this.#given.set(circuit, { site, value });
    return value;
  }
}

/** A connection without a circuit is not tracked: a flood can open another, and a proxy shares it. */
function accountableCircuit({ socket }: IncomingMessage): object {
  const circuit = circuitOf(socket);
  return circuit.sockets.has(socket) ? circuit : {};
}
