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
import type { Pages } from '../pages/pages.js';
import type { Pass } from '../pass.js';
import type { PassTable } from '../pass-table.js';
import type { Policy } from '../policy/policy.js';
import { Refusal } from '../refusal.js';
import type { Settings } from '../settings/schema.js';
import type { SiteClocks } from '../site-clocks.js';
import { briefLedger, type Store } from '../store/store.js';
import { clearBoth, hasMark, SET_MARK, setTicket, ticketsIn } from './cookies.js';
import {
  ASK_SECONDS,
  NEXT_STEPS,
  SECONDS_HEADER,
  WAIT_HEADER,
  WAIT_ROUTE,
  type WaitStatus,
} from './names.js';
import { Pace } from './pace.js';
import { MAX_USED, TICKET_SECONDS, type Ticket, TicketQueue } from './ticket-queue.js';
import { type OpenTicket, Tickets } from './tickets.js';

interface Answer extends WaitStatus {
  cookies: string[];
}

/** A browser may restore a frame's address long after its cookies have expired. */
const RECENT_SECONDS = 60;
/** Some dozens of pages, whose quick files cost next to nothing. */
const WAITED_REQUESTS = 150;
/** An expected wait is rounded up to one of these, in seconds. */
const ROUND_WAITS = [5, 10, 20, 30, 45, ...[1, 2, 3, 5, 10, 15, 20, 30].map((it) => it * 60)];

interface WaitingRoomDeps {
  policy: Policy;
  settings: Settings;
  admission: Admission;
  passes: PassTable;
  pages: Pages;
  store: Pick<Store, 'record'>;
  secret: Secret;
  clock: Clock;
  clocks: SiteClocks;
  stopwatch: Stopwatch;
}

export class WaitingRoom {
  readonly counts = { tickets: 0, admitted: 0 };
  readonly #deps: WaitingRoomDeps;
  readonly #tickets: Tickets;
  readonly #pace: Pace;
  readonly #queue: TicketQueue;
  /** The ticket that each circuit was last given. */
  readonly #given = new WeakMap<object, { site: string; value: string }>();
  #forNewcomer: { at: number; seconds?: number | undefined } = { at: 0 };

  constructor(deps: WaitingRoomDeps) {
    this.#deps = deps;
    this.#tickets = new Tickets(deps.secret, deps.clocks);
    this.#pace = new Pace(deps.policy.lanes, deps.settings, deps.stopwatch);
    this.#queue = new TicketQueue(deps.clock, deps.stopwatch);
  }

  /** The wait to expect with a new ticket. A flood asks, so it is worked out once a second. */
  get newcomerSeconds(): number | undefined {
    const at = this.#deps.clock();
    if (at !== this.#forNewcomer.at) this.#forNewcomer = { at, seconds: this.#expected(undefined) };
    return this.#forNewcomer.seconds;
  }

  /** For the operator. `seconds` is a new ticket's wait, not rounded, and Infinity if nobody is let in. */
  get line(): TicketQueue['waiting'] & { seconds: number } {
    const seconds = this.#queue.expectedSeconds(undefined, this.#perSecond);
    return { ...this.#queue.waiting, seconds };
  }

  readonly serve = async (visit: Visit): Promise<void> => {
    const { pages, clocks } = this.#deps;
    const query = queryOf(visit.request);
    const nextStep = NEXT_STEPS.find((known) => known === query.get('then'));
    const now = clocks(visit.site).now();
    const hasJustAsked = now - Number(query.get('asked')) < RECENT_SECONDS;
    // Sent to this route alone, a ticket cannot link the passes that its holder buys later.
    const { cookies, ...status } = await this.#answer(visit, hasJustAsked, WAIT_ROUTE);
    const { state, seconds } = status;

    const headers: OutgoingHttpHeaders = { [WAIT_HEADER]: state, 'set-cookie': cookies };
    if (seconds !== undefined) headers[SECONDS_HEADER] = seconds;
    // A frame may ask only so many times, until the next takes over.
    const asks = Number.parseInt(query.get('asks') ?? '', 10);
    if (nextStep && (state === 'early' || state === 'queued') && asks !== 1) {
      const left = asks > 1 && asks < 100 ? `&asks=${asks - 1}` : '';
      headers.refresh = `${ASK_SECONDS}; url=?then=${nextStep}${left}&asked=${now}`;
    }
    const frame = pages.frame(pages.languageFor(visit.request), status, nextStep ?? 'refresh');
    respondWith(visit, 200, frame, headers);
  };

  /** For a browser that loads no frame, and so shows its ticket with the request for the page. */
  askFromPage(visit: Visit, hasJustAsked = false): Promise<Answer> {
    return this.#answer(visit, hasJustAsked, '/');
  }

  async #answer(visit: Visit, hasJustAsked: boolean, ticketPath: string): Promise<Answer> {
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
      return { state: 'ready', cookies: hasCookies ? clearBoth(ticketPath) : [] };
    }
    if (hasJustAsked && !hasCookies) return { state: 'no-cookies', cookies: [] };

    const circuit = accountableCircuit(request);
    const genuine = shown.flatMap((value) => this.#tickets.open(site, value) ?? []);
    const ticket = genuine.find((it) => !this.#queue.isUsed(it));
    const ready = (): Answer => ({
      state: 'ready',
      cookies: [visit.newPass ?? '', ...clearBoth(ticketPath)],
    });
    const startAgain = (): Answer => ({
      state: 'early',
      seconds: this.newcomerSeconds,
      cookies: [setTicket(this.#ticketFor(site, circuit), ticketPath), SET_MARK],
    });
    if (ticket === undefined) {
      // The answer that brought the pass would have removed the mark, so it was lost.
      const earned = genuine[0] && hasMark(request) && passes.find(this.#passIdOf(genuine[0]));
      if (!earned || lacks(earned) || earned.balance.isUsedUp) return startAgain();
      passes.deliver(visit, earned);
      return ready();
    }
    const place = { id: ticket.id, issued: clock() - ticket.age };
    const state = this.#queue.ask(place, circuit, this.#perSecond);
    if (state !== 'ready') return { state, seconds: this.#expected(place), cookies: [SET_MARK] };
    if (await this.#wasUsedElsewhere(ticket)) return startAgain();
    this.#pace.noteGiven();
    this.counts.admitted += 1;
    const tokens = Math.min(1, WAITED_REQUESTS / settings.passRequests);
    passes.mint(visit, 'waited', tokens, this.#passIdOf(ticket));
    return ready();
  }

  get #perSecond(): number {
    return this.#deps.passes.hasRoomFor('waited') ? this.#pace.perSecond : 0;
  }

  #expected(ticket: Ticket | undefined): number | undefined {
    const seconds = this.#queue.expectedSeconds(ticket, this.#perSecond);
    return ROUND_WAITS.find((round) => round >= seconds);
  }

  #passIdOf({ id }: Ticket): string {
    return this.#deps.passes.idFor(Buffer.from(id, 'latin1'));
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
    this.counts.tickets += 1;
    this.#given.set(circuit, { site, value });
    return value;
  }
}

/** A connection without a circuit is not tracked: a flood can open another, and a proxy shares it. */
function accountableCircuit({ socket }: IncomingMessage): object {
  const circuit = circuitOf(socket);
  return circuit.sockets.has(socket) ? circuit : {};
}
