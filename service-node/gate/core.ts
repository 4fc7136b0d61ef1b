/** Builds the parts that the reverse proxy, the check server and the middleware share. */

import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { type Clock, preciseClock, type Stopwatch, systemStopwatch } from '../common/clock.js';
import { cannotUse } from '../common/errors.js';
import { circuitOf } from '../common/http/circuits.js';
import { answerInTurn } from '../common/http/turns.js';
import { Cleanup } from '../common/lifecycle.js';
import type { Log } from '../common/log.js';
import { loadSecret } from '../common/secret.js';
import { createAccess } from './access/access.js';
import { AccessKeys } from './access/access-keys.js';
import { Admission } from './admission.js';
import { type AddHeaders, createAddHeaders } from './http/added-headers.js';
import { Challenges } from './http/challenges.js';
import { DateMask } from './http/dates.js';
import { PlainWait } from './http/plain-wait.js';
import { ProbedHost } from './http/probe.js';
import { createRefuse, type Refuse } from './http/refuse.js';
import { misdirect } from './http/respond.js';
import { createRouter, isForTokens } from './http/routes.js';
import { createShowPage } from './http/show-page.js';
import { isHiddenStatusPage } from './http/status-pages.js';
import { audienceOf, checkForm, type Visit } from './http/visit.js';
import { Introductions } from './introductions.js';
import { type Issuer, type IssuerDeps, openIssuer } from './issuer/issuer.js';
import { Members } from './members/members.js';
import { Tally } from './monitor/counts.js';
import { Monitor } from './monitor/monitor.js';
import { loadAssets } from './pages/assets.js';
import { Pages } from './pages/pages.js';
import { PassTable } from './pass-table.js';
import { Policy } from './policy/policy.js';
import { Refusal, type RefusalCode } from './refusal.js';
import { type GateSettings, type GivenSettings, LIVE, withDefaults } from './settings/schema.js';
import { maskedClocks } from './site-clocks.js';
import { GateState } from './store/gate-state.js';
import { openStore, reportingFailures, storeIdOf } from './store/open.js';
import { startTimers } from './timers.js';
import { type Forward, Traffic } from './traffic.js';
import { WaitingRoom } from './waiting/waiting-room.js';

export interface Core extends IssuerDeps {
  issuer: Issuer;
  passes: PassTable;
  members: Members;
  accessKeys: AccessKeys;
  challenges: Challenges;
  /** How often each has been sent. */
  refusals: Map<RefusalCode, number>;
  introductions: Introductions;
  waitingRoom: WaitingRoom;
  monitor: Monitor;
  refuse: Refuse;
  addHeaders: AddHeaders;
  dates: DateMask;
  probedHost: ProbedHost;
  /** Answers the request, or calls `forward` when it may go to the site. */
  serve(visit: Visit, forward: Forward): void;
  /** Applies the live settings. Those left out go back to their defaults, but the mode stays. */
  reconfigure(given: GivenSettings): void;
  close(): Promise<void>;
}

/** For a simulation. `time` keeps the fraction of a second. */
export type TimeSources = [time?: Clock, stopwatch?: Stopwatch, openClocks?: typeof maskedClocks];

/** More than the challenge page and its files come to. */
const PROMPT_ANSWERS = 16;
const STATUS_PAGE =
  'a request for a status page such as /server-status was refused: a rule that names it opens it';

export async function openCore(
  given: GateSettings,
  log: Log,
  ...[time = preciseClock, stopwatch = systemStopwatch, openClocks = maskedClocks]: TimeSources
): Promise<Core> {
  const settings = withDefaults(given);
  const assets = await loadAssets();
  const clock: Clock = () => Math.floor(time());
  const { secret, store: bareStore, state } = await openData(settings, clock, log);
  const store = reportingFailures(bareStore, log);
  const clocks = openClocks(secret, time);
  const cleanup = new Cleanup();
  cleanup.defer(() => store.close().finally(() => state.close()));
  const policy = new Policy(stopwatch, settings);
  const issuerDeps = { settings, log, clock, clocks, stopwatch, secret, store, state, policy };
  const issuer = cleanup.use(await openIssuer(issuerDeps).catch(cleanup.fail));
  const { redeemer, names, keyring, grants, workVerifier } = issuer;
  const passes = new PassTable({ secret, store, clock, clocks, settings });
  const admission = new Admission(issuer, passes);
  const members = new Members({ ...issuerDeps, grants, keyring, passes });
  cleanup.use(members.logins);
  const accessKeys = await AccessKeys.open(issuerDeps, cleanup);
  const challenges = new Challenges(keyring);
  const refusals = new Map<RefusalCode, number>();
  const pages = new Pages(assets, settings);
  const waitingRoom = new WaitingRoom({ ...issuerDeps, admission, passes, pages });
  const plainWait = new PlainWait(pages, waitingRoom);
  const showPage = createShowPage({
    ...issuerDeps,
    pages,
    waitingRoom,
    plainWait,
    workVerifier,
    fail,
  });
  const refuse = createRefuse({ ...issuerDeps, challenges, showPage, refusals });
  const routeFor = createRouter({
    ...issuerDeps,
    issuer,
    admission,
    passes,
    members,
    waitingRoom,
    assets,
    pages,
    plainWait,
    refuse,
  });
  const traffic = new Traffic({ policy, admission, passes, members, settings, refuse, fail });
  const takeAccess = createAccess(accessKeys, refuse);
  const probedHost = new ProbedHost(() => settings.site ?? names.own);
  cleanup.defer(() => policy.lanes.site.health.close());
  const tally = new Tally();
  // The bare store, so that a check learns the cause of a failure and holds up no visitor's write.
  const watched = { store: bareStore, refusals, waitingRoom, probedHost, tally };
  const monitor = cleanup.use(new Monitor({ ...issuerDeps, ...watched }));
  const addHeaders = createAddHeaders({ policy, challenges, members });

  /** Returns a promise only if it has to wait, so that a flood's requests allocate none. */
  function answer(visit: Visit, forward: Forward): void | Promise<void> {
    tally.requests += 1;
    const keyRoute = takeAccess(visit);
    const { request, site } = visit;
    const own = settings.site;
    const isServed = own === undefined ? circuitOf(request.socket).mayName(site) : site === own;
    if (!isServed) return misdirect(visit.response, log);
    const malformed = checkForm(visit);
    if (malformed) return refuse(visit, malformed);
    const route = keyRoute ?? routeFor(request);
    // A health check must not choose the heir: it has no wallet and may use any name.
    if (issuer.names.needsHeir && (isForTokens(request) || audienceOf(request) !== 'other')) {
      issuer.names.offerInheritance(site);
    }
    if (route === undefined) {
      probedHost.note(visit);
      if (!isHiddenStatusPage(settings.rules, request)) return traffic.serve(visit, forward);
      log(STATUS_PAGE);
      return refuse(visit, new Refusal('not-found'));
    }
    if (circuitOf(request.socket).countAnswer(stopwatch())) {
      return refuse(visit, new Refusal('gate-busy'));
    }
    // A payment is either worth its time or refused.
    if (request.method === 'POST') return route(visit);
    answerInTurn(request.socket, PROMPT_ANSWERS, () => {
      if (!request.socket.destroyed && !visit.response.headersSent) guard(visit, route);
    });
  }

  function guard(visit: Visit, step: (visit: Visit) => void | Promise<void>): void {
    try {
      step(visit)?.catch((error: unknown) => fail(visit, error));
    } catch (error) {
      fail(visit, error);
    }
  }

  function fail(visit: Visit, error: unknown): void {
    // Only the kind of error: its message may quote the request.
    const { code, name } = error as NodeJS.ErrnoException;
    log(`a request failed inside the gate: ${code ?? name}`);
    if (visit.response.headersSent) visit.response.destroy();
    else refuse(visit, new Refusal('gate-failed'));
  }

  startTimers({ policy, passes, store, settings, clock }, cleanup);
  return {
    ...issuerDeps,
    issuer,
    passes,
    members,
    accessKeys,
    challenges,
    refusals,
    introductions: new Introductions({ policy, settings, redeemer, passes }),
    refuse,
    waitingRoom,
    monitor,
    // Every response of the site's comes by here, in every mode.
    addHeaders(visit, status, header) {
      tally.noteAnswer(visit.request.url ?? '', status);
      return addHeaders(visit, status, header);
    },
    probedHost,
    dates: new DateMask(clocks, clock),
    serve: (visit, forward) => guard(visit, () => answer(visit, forward)),
    reconfigure(given) {
      const next = withDefaults(given);
      Object.assign(settings, Object.fromEntries(LIVE.map((name) => [name, next[name]])));
      policy.configure(settings);
    },
    close: cleanup.run,
  };
}

type Data = Pick<Core, 'secret' | 'store' | 'state'>;

async function openData(settings: GateSettings, clock: Clock, log: Log): Promise<Data> {
  const { data, secretFile = join(data, 'secret') } = settings;
  await mkdir(data, { recursive: true, mode: 0o700 }).catch(cannotUse(`the data folder ${data}`));
  const isSecretOld = existsSync(secretFile);
  const what = `the secret file ${secretFile}`;
  const secret = await loadSecret(secretFile, log).catch(cannotUse(what));
  const state = await GateState.open(join(data, 'state.json'), storeIdOf(secret), log);
  const history = { state, isSecretOld, clock };
  const store = await openStore({ data, url: settings.store, secret, log, ...history });
  return { secret, state, store };
}
