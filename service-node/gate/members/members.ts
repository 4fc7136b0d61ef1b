/** Knows a visitor whom the site has vouched for, from a calm day on and until they log out. */

import { lru } from 'tiny-lru';
import { HEADERS } from '../../../sdk-ts/wire/names.js';
import { pathOf } from '../../common/http/request.js';
import { comesFromOwnPage } from '../http/own-pages.js';
import { audienceOf, type Visit } from '../http/visit.js';
import type { Grant, Grants } from '../issuer/grants.js';
import type { Keyring } from '../issuer/keyring.js';
import { type Pass, StandingPass } from '../pass.js';
import type { PassTable } from '../pass-table.js';
import type { SiteClocks } from '../site-clocks.js';
import { bitsOf, Exchange, type Jar, jarOf, type ReadHeader } from './exchange.js';
import { type LoginDeps, Logins } from './logins.js';
import { Promotions } from './promotions.js';
import { Subjects } from './subjects.js';
import { type Voucher, Vouchers } from './vouchers.js';

interface MemberDeps extends LoginDeps {
  settings: LoginDeps['settings'] & { passSeconds: number };
  grants: Grants;
  keyring: Keyring;
  passes: PassTable;
  clocks: SiteClocks;
}

/** The site's word that this visitor is a member no longer. */
const NO_GRANT = '0';
const MALFORMED_GRANT =
  'the site sent a Postern-Grant that was dropped: it must read COUNT; subject="ID", once, with an ID of 1 to 256 printable ASCII characters and no quote or backslash';
const GRANTING_PAGES = { most: 1024, length: 256 };

export class Members {
  readonly logins: Logins;
  readonly #deps: MemberDeps;
  readonly #vouchers: Vouchers;
  readonly #subjects: Subjects;
  readonly #promotions: Promotions;
  /** The paths of pages that have come with a grant. Without one, they show that a login has ended. */
  readonly #grantingPages = lru<true>(GRANTING_PAGES.most);

  constructor(deps: MemberDeps) {
    this.#deps = deps;
    this.#vouchers = new Vouchers(deps);
    this.#subjects = new Subjects(deps.clock, deps.settings);
    this.#promotions = new Promotions(deps.passes);
    this.logins = new Logins(deps, this.#vouchers);
  }

  passFor(visit: Visit): Pass | undefined {
    if (visit.request.headers.cookie === undefined) return undefined;
    const voucher = this.#vouchers.read(visit);
    if (voucher === undefined && this.#deps.settings.members === undefined) return undefined;
    const jar = jarOf(visit);
    // The site's cookies may not cover the subdomain or the path that a page's files are at.
    const isPart = audienceOf(visit.request) !== 'navigation' && comesFromOwnPage(visit);
    const isGood = voucher !== undefined && (isPart || this.#isBacked(voucher, jar));
    const subject = isGood ? voucher.subject : this.logins.subjectOf(visit.site, jar);
    return subject && this.#subjects.use(subject)?.pass;
  }

  /** Acts on the site's response. Returns the sealed grant to send in place of the site's. */
  follow(visit: Visit, status: number, header: ReadHeader): string | undefined {
    const { settings, grants, clock, log } = this.#deps;
    const given = header(HEADERS.grant);
    const isShown = this.#vouchers.isShown(visit);
    if (given === undefined && !isShown && settings.members === undefined) return undefined;
    const exchange = new Exchange(visit, status, header, clock());
    const held = this.#vouchers.read(visit);
    const grant = given === undefined ? undefined : grants.read(given);
    if (!grant && given !== undefined && given !== NO_GRANT) log(MALFORMED_GRANT);
    const sealed = grant && grant.tokens > 0 ? grants.seal(grant, visit.site) : undefined;
    if (grant && !this.#isLeaving(exchange, held)) {
      this.#vouch(exchange, grant, held);
      return sealed;
    }

    const isGranted = held?.basis === 'grant';
    if (given === NO_GRANT || grant || (isGranted && this.#showsLogout(exchange, held))) {
      if (held) this.#vouchers.end(held);
      this.#promotions.demote(visit);
    }
    if (!isGranted && settings.members) this.logins.follow(exchange, held);
    // It would go on naming the member to the gate.
    if (isShown && this.#vouchers.read(visit) === undefined) this.#vouchers.removeFrom(visit);
    return sealed;
  }

  #vouch(exchange: Exchange, grant: Grant, held: Voucher | undefined): void {
    const { visit } = exchange;
    if (exchange.isOwnPage) this.#grantingPages.set(pageOf(visit), true);
    const isSame = held?.basis === 'grant' && held.subject.equals(grant.subject);
    // One that was given with cookies is not replaced by one that needs none.
    const isFirstCookie = held?.mark === 0n && exchange.after.size > 0;
    if (!isSame || isFirstCookie || held.isDueForRenewal) {
      const cookies = bitsOf(exchange.after.keys()) || (isSame ? held.mark : 0n);
      this.#vouchers.give(visit, grant.subject, 'grant', cookies);
    }
    if (!this.#deps.policy.isEngaged && visit.pass?.queueClass !== 'member') return;
    const subject = this.#subjects.use(grant.subject);
    if (subject === undefined) return;
    const { balance } = subject.pass;
    balance.tokens = Math.max(1, balance.tokens);
    if (!(visit.pass instanceof StandingPass)) this.#promotions.promote(visit, subject);
  }

  /** A voucher opens a page only beside the cookies of the login that it came with. */
  #isBacked({ basis, mark }: Voucher, jar: Jar): boolean {
    if (basis === 'answer') return this.logins.hasSession(jar);
    return mark === 0n || jar.size > 0;
  }

  /** A site may add its grant before it runs the route that logs out. */
  #isLeaving(
    { namesLogout, isAction, before, after }: Exchange,
    held: Voucher | undefined,
  ): boolean {
    return (namesLogout && isAction) || (held !== undefined && before.size > 0 && after.size === 0);
  }

  /** For a response with no grant. Files and static pages have none either, so that alone says nothing. */
  #showsLogout(exchange: Exchange, { mark }: Voucher): boolean {
    const hasGranted = exchange.isOwnPage && this.#grantingPages.has(pageOf(exchange.visit));
    return hasGranted || exchange.removesOneOf(mark) || exchange.namesLogout;
  }
}

function pageOf({ request }: Visit): string {
  return `${request.headers.host}${pathOf(request.url ?? '')}`.slice(0, GRANTING_PAGES.length);
}
