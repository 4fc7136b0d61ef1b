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
import type { Exchange, Jar } from './exchange.js';
import { askSite, type Send, UNKNOWN_CODING } from './question.js';
import { type Occasion, QuestionQueue } from './question-queue.js';
import { loginCookieIn, originOf, type Session, sessionOf } from './sessions.js';
import type { Voucher, Vouchers } from './vouchers.js';

interface Recognised {
  subject: Buffer;
  /** Where the site said so, and so the only place where it is asked again. */
  origin: bigint;
  at: number;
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
const MAX_CODINGS = 64;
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
  readonly #members = lru<Recognised>(MAX_REMEMBERED);
  /** By session and origin. */
  readonly #nobodies = lru<number>(MAX_REMEMBERED);
  /** When each voucher was last checked. Some sites change their cookie with every response. */
  readonly #checked = lru<number>(MAX_REMEMBERED);
  /** An answer that was asked for before its session's logout must not undo that. */
  readonly #loggedOut = lru<object>(MAX_REMEMBERED);
  /** Each `Accept-Encoding` that the site has answered in a coding that the gate cannot read. */
  readonly #unreadable = lru<true>(MAX_CODINGS);

  constructor(deps: LoginDeps, vouchers: Vouchers) {
    this.#deps = deps;
    this.#vouchers = vouchers;
    this.#queue = new QuestionQueue(deps.stopwatch);
  }

  hasSession(jar: Jar): boolean {
    return loginCookieIn(jar, this.#deps.settings.members?.cookie) !== undefined;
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
    if (before === undefined && after === undefined && held === undefined) return;
    const origin = originOf(visit);
    const isLogout = (before !== undefined && after === undefined) || exchange.isLogout;
    if (isLogout && (held || (before && this.#members.has(before.id)))) this.#logOut(before, held);
    // The cookie may have expired. If it only does not cover this path, the next page that it covers gives a new voucher.
    if (held?.mark === origin && before === undefined && exchange.isOwnPage)
      this.#vouchers.end(held);
    if (after === undefined) return;

    let voucher = isLogout ? undefined : held;
    const known = this.#members.get(after.id) ?? (before && this.#members.get(before.id));
    // Elsewhere the site is not asked again, so a closed account could renew its voucher for ever.
    if (
      known?.origin === origin &&
      (!voucher?.subject.equals(known.subject) || voucher.isDueForRenewal)
    ) {
      voucher = this.#vouchers.give(visit, known.subject, 'answer', known.origin);
      this.#checked.set(voucher.id, known.at);
    }
    // In a siege only those who got in on a pass are asked about, so that forged cookies cost nothing.
    if (this.#deps.policy.isEngaged && visit.pass === undefined) return;
    if ((voucher?.mark ?? known?.origin ?? origin) !== origin) return;
    const checkedAt = voucher
      ? Math.max(known?.at ?? 0, this.#checked.get(voucher.id) ?? 0)
      : (this.#nobodies.get(`${after.id} ${origin}`) ?? 0);
    const isStale = this.#deps.clock() - checkedAt >= SECONDS[voucher ? 'recheck' : 'nobody'];
    if (!isStale && !exchange.isAction && !exchange.namesLogout) return;
    const ofGuest = !exchange.isAction ? 'visit' : before?.id === after.id ? 'action' : 'login';
    this.#ask(visit, after, voucher, voucher ? 'member' : ofGuest);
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

  #ask(visit: Visit, session: Session, voucher: Voucher | undefined, occasion: Occasion): void {
    const { send } = this;
    const { settings, clock, grants, log } = this.#deps;
    const { members } = settings;
    if (send === undefined || members === undefined) return;
    const headers = { ...this.#headersOf(visit), cookie: session.cookie };
    const [origin, codings = ''] = [
      originOf(visit),
      visit.request.headers['accept-encoding']?.toString(),
    ];
    if (this.#unreadable.has(codings)) Object.assign(headers, { 'accept-encoding': 'identity' });
    const logout = this.#loggedOut.get(session.id);
    const ask = async (): Promise<void> => {
      this.counts.asked += 1;
      const { name, failure } = await askSite(send, members, headers);
      if (failure === UNKNOWN_CODING) this.#unreadable.set(codings, true);
      if (failure)
        return log(`the site did not say who is logged in, at the path of [members]: ${failure}`);
      if (this.#loggedOut.get(session.id) !== logout) return;
      const subject = name === undefined ? undefined : grants.subjectOf(name);
      if (voucher && !subject?.equals(voucher.subject)) this.#vouchers.end(voucher);
      else if (voucher) this.#checked.set(voucher.id, clock());
      this.#remember(session, subject, origin);
    };
    this.#queue.add(visit.pass?.flow ?? circuitOf(visit.request.socket), { occasion, origin, ask });
  }

  #remember({ id }: Session, subject: Buffer | undefined, origin: bigint): void {
    const at = this.#deps.clock();
    if (subject === undefined) {
      this.#nobodies.set(`${id} ${origin}`, at);
      if (this.#members.get(id)?.origin === origin) this.#members.delete(id);
      return;
    }
    this.counts.recognised += 1;
    this.#members.set(id, { subject, origin, at });
  }

  #headersOf({ request }: Visit): Record<string, string> {
    const isTrusted = this.#deps.settings.trustForwarded && !straightFromTor.has(request.socket);
    const all = headersForSite(request, isTrusted);
    const pairs = all.flatMap((value, at) =>
      at % 2 === 1 ? [[all[at - 1]?.toLowerCase(), value]] : [],
    );
    return Object.fromEntries(pairs.filter(([name = '']) => BOUND_TO_SESSION.test(name)));
  }

  #sessionIn(site: string, jar: Jar): Session | undefined {
    const { secret, settings } = this.#deps;
    const cookie = loginCookieIn(jar, settings.members?.cookie);
    return cookie === undefined
      ? undefined
      : sessionOf(secret, `${site} ${this.#vouchers.generation}`, cookie);
  }
}
