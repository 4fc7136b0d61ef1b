/** `[members]`: learns from an unchanged application whom its cookies belong to. */

import { lru } from 'tiny-lru';
import type { Clock, Stopwatch } from '../../common/clock.js';
import { circuitOf } from '../../common/http/circuits.js';
import type { Log } from '../../common/log.js';
import type { Secret } from '../../common/secret.js';
import { headersForSite } from '../http/forwarded-headers.js';
import { straightFromTor } from '../http/proxy-headers.js';
import type { Visit } from '../http/visit.js';
import type { Grants } from '../issuer/grants.js';
import type { Policy } from '../policy/policy.js';
import type { Settings } from '../settings/schema.js';
import { Wildcard } from '../wildcard.js';
import type { Exchange, Jar } from './exchange.js';
import { askSite, type Send, UNKNOWN_CODING } from './question.js';
import { QuestionQueue } from './question-queue.js';
import type { Voucher, Vouchers } from './vouchers.js';

/** The cookies that `[members]` names, and a keyed hash of them. */
interface Session {
  id: string;
  cookie: string;
}

export interface LoginDeps {
  settings: Pick<Settings, 'members' | 'trustForwarded'>;
  secret: Secret;
  policy: Pick<Policy, 'isEngaged'>;
  grants: Pick<Grants, 'subjectOf'>;
  clock: Clock;
  stopwatch: Stopwatch;
  log: Log;
}

/** How long an answer is good: for a member in use, for one who is not, and for nobody. */
const SECONDS = { recheck: 60, member: 7 * 86_400, nobody: 600 };
const MAX_REMEMBERED = 20_000;
const MAX_COOKIE_LENGTH = 8192;
/** A site may end a session that it sees from another browser or address. */
const BOUND_TO_SESSION =
  /^(host|user-agent|accept-(language|encoding)|forwarded|x-forwarded-.*|x-real-ip)$/;

export class Logins {
  /** Only a gate that is a proxy can ask. */
  send: Send | undefined;
  readonly counts = { asked: 0, recognised: 0 };
  readonly #deps: LoginDeps;
  readonly #vouchers: Vouchers;
  readonly #queue: QuestionQueue;
  /** These are apart, so that forged cookies push out no member. */
  readonly #members = lru<{ subject: Buffer; at: number }>(MAX_REMEMBERED);
  readonly #nobodies = lru<number>(MAX_REMEMBERED);
  /** When each voucher was last checked. Some sites change their cookie with every response. */
  readonly #checked = lru<number>(MAX_REMEMBERED);
  /** An answer that was asked for before its session's logout must not undo that. */
  readonly #loggedOut = lru<object>(MAX_REMEMBERED);
  /** The site has answered in a coding that the browser knows and the gate does not. */
  #needsPlainAnswers = false;

  constructor(deps: LoginDeps, vouchers: Vouchers) {
    this.#deps = deps;
    this.#vouchers = vouchers;
    this.#queue = new QuestionQueue(deps.stopwatch);
  }

  hasSession(jar: Jar): boolean {
    return this.#cookieIn(jar) !== undefined;
  }

  /** Whom the site last said that these cookies belong to. */
  subjectOf(site: string, jar: Jar): Buffer | undefined {
    const session = this.#sessionIn(site, jar);
    const known = session && this.#members.get(session.id);
    return known && this.#deps.clock() - known.at < SECONDS.member ? known.subject : undefined;
  }

  /** Asks about the cookies if that is due, and gives or takes the voucher. `held` is the one that was shown. */
  follow(exchange: Exchange, held: Voucher | undefined): void {
    const { visit } = exchange;
    const before = this.#sessionIn(visit.site, exchange.before);
    const after = this.#sessionIn(visit.site, exchange.after);
    const isLogout = (before !== undefined && after === undefined) || exchange.namesLogout;
    const wasMember = held !== undefined || (before !== undefined && this.#members.has(before.id));
    if (isLogout && wasMember) this.#logOut(before, held);
    // The cookie may have expired. If it only does not cover this page, the next that it covers gives a new voucher.
    if (held && before === undefined && exchange.isOwnPage) this.#vouchers.end(held);
    if (after === undefined) return;

    let voucher = isLogout ? undefined : held;
    const known = this.#members.get(after.id) ?? (before && this.#members.get(before.id));
    if (known && (!voucher?.subject.equals(known.subject) || voucher.isDueForRenewal)) {
      voucher = this.#vouchers.give(visit, known.subject, 'answer');
      this.#checked.set(voucher.id, known.at);
    }
    const now = this.#deps.clock();
    const isMember = known !== undefined || voucher !== undefined;
    const checkedAt = isMember
      ? Math.max(known?.at ?? 0, (voucher && this.#checked.get(voucher.id)) ?? 0)
      : (this.#nobodies.get(after.id) ?? 0);
    const isDue = exchange.isAction || now - checkedAt >= SECONDS[isMember ? 'recheck' : 'nobody'];
    // In a siege only those who got in on a pass are asked about, so that forged cookies cost nothing.
    if (!isDue || (this.#deps.policy.isEngaged && visit.pass === undefined)) return;
    // What looks most like a login goes first.
    const isChanged = before?.id !== after.id;
    const rank = isMember
      ? Number(exchange.isAction)
      : 2 * Number(exchange.isAction) + Number(isChanged);
    this.#ask(visit, after, voucher, rank);
  }

  close(): void {
    this.#queue.close();
  }

  #logOut(session: Session | undefined, voucher: Voucher | undefined): void {
    if (voucher) this.#vouchers.end(voucher);
    if (session === undefined) return;
    this.#members.delete(session.id);
    this.#loggedOut.set(session.id, {});
  }

  #ask(visit: Visit, session: Session, voucher: Voucher | undefined, rank: number): void {
    const { send } = this;
    const { settings, clock, grants, log } = this.#deps;
    const { members } = settings;
    if (send === undefined || members === undefined) return;
    const headers = { ...this.#headersOf(visit), cookie: session.cookie };
    const logout = this.#loggedOut.get(session.id);
    const ask = async (): Promise<void> => {
      this.counts.asked += 1;
      const { name, failure } = await askSite(send, members, headers);
      this.#needsPlainAnswers ||= failure === UNKNOWN_CODING;
      if (failure)
        return log(`the site did not say who is logged in, at the path of [members]: ${failure}`);
      if (this.#loggedOut.get(session.id) !== logout) return;
      const subject = name === undefined ? undefined : grants.subjectOf(name);
      if (voucher && !subject?.equals(voucher.subject)) this.#vouchers.end(voucher);
      else if (voucher) this.#checked.set(voucher.id, clock());
      this.#remember(session, subject);
    };
    this.#queue.add(visit.pass?.flow ?? circuitOf(visit.request.socket), { rank, ask });
  }

  #remember({ id }: Session, subject: Buffer | undefined): void {
    const at = this.#deps.clock();
    (subject ? this.#nobodies : this.#members).delete(id);
    if (subject === undefined) return void this.#nobodies.set(id, at);
    this.counts.recognised += 1;
    this.#members.set(id, { subject, at });
  }

  #headersOf({ request }: Visit): Record<string, string> {
    const isTrusted = this.#deps.settings.trustForwarded && !straightFromTor.has(request.socket);
    const all = headersForSite(request, isTrusted);
    const pairs = all.flatMap((value, at) =>
      at % 2 === 1 ? [[all[at - 1]?.toLowerCase(), value]] : [],
    );
    const kept = Object.fromEntries(pairs.filter(([name = '']) => BOUND_TO_SESSION.test(name)));
    return this.#needsPlainAnswers ? { ...kept, 'accept-encoding': 'identity' } : kept;
  }

  #sessionIn(site: string, jar: Jar): Session | undefined {
    const cookie = this.#cookieIn(jar);
    if (cookie === undefined) return undefined;
    return { cookie, id: this.#deps.secret.derive('session', site, cookie).toString('hex', 0, 16) };
  }

  /** Undefined unless each of the names is there. */
  #cookieIn(jar: Jar): string | undefined {
    const found = this.#deps.settings.members?.cookie.map((pattern) => namedBy(pattern, jar));
    if (found === undefined || found.some((pairs) => pairs.length === 0)) return undefined;
    const cookie = [...new Set(found.flat())].sort().join('; ');
    return cookie.length <= MAX_COOKIE_LENGTH ? cookie : undefined;
  }
}

function namedBy(pattern: string, jar: Jar): string[] {
  const names = new Wildcard(pattern);
  return [...jar].filter(([name]) => names.matches(name)).map((pair) => pair.join('='));
}
