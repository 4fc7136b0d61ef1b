/** Puts together all of a gate but its way to the site, which differs for a proxy and middleware. */

import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { cannotUse } from '../common/cannot-use.js';
import { type Clock, preciseClock, type Stopwatch, systemStopwatch } from '../common/clock.js';
import { circuitOf } from '../common/http/circuits.js';
import type { Log } from '../common/log.js';
import { loadSecret, type Secret } from '../common/secret.js';
import { Admission } from './admission.js';
import { type AddHeaders, createAddHeaders } from './http/added-headers.js';
import { Challenges } from './http/challenges.js';
import { DateMask } from './http/dates.js';
import { createRefuse, misdirect, type Refuse } from './http/respond.js';
import { createRouter, isForTokens } from './http/routes.js';
import { isHiddenStatusPage } from './http/status-pages.js';
import { audienceOf, checkForm, type Visit } from './http/visit.js';
import { Introductions } from './introductions.js';
import { type Issuer, openIssuer } from './issuer/issuer.js';
import { loadAssets } from './pages/assets.js';
import { PassTable } from './pass-table.js';
import { Policy } from './policy/policy.js';
import { Refusal, type RefusalCode } from './refusal.js';
import {
  type CoreSettings,
  type LiveSettings,
  type Settings,
  withDefaults,
} from './settings/defaults.js';
import { maskedClocks, type SiteClocks } from './site-clocks.js';
import { GateState } from './store/gate-state.js';
import { openStore, storeIdOf } from './store/open.js';
import { reportingFailures } from './store/reporting.js';
import type { Store } from './store/store.js';
import { startTimers } from './timers.js';
import { type Forward, Traffic } from './traffic.js';

/** What the gate is made of. `settings` is one object that changes when they are reloaded. */
export interface Parts {
  settings: Settings;
  log: Log;
  /** The host's own. Whatever a visitor can see or probe goes by `clocks`. */
  clock: Clock;
  clocks: SiteClocks;
  stopwatch: Stopwatch;
  secret: Secret;
  store: Store;
  state: GateState;
  policy: Policy;
  issuer: Issuer;
  passes: PassTable;
  admission: Admission;
  challenges: Challenges;
  /** How often each has been sent. */
  refusals: Map<RefusalCode, number>;
}

export interface Core extends Parts {
  traffic: Traffic;
  introductions: Introductions;
  refuse: Refuse;
  addHeaders: AddHeaders;
  dates: DateMask;
  /** Answers the request, or calls `forward` when it may go to the site. */
  serve(visit: Visit, forward: Forward): void;
  /** Settings that are left out go back to their defaults. The mode is left alone. */
  reconfigure(live: Partial<LiveSettings>): void;
  close(): Promise<void>;
}

/** For a simulation. `time` keeps the fraction of a second. */
export type TimeSources = [time?: Clock, stopwatch?: Stopwatch, openClocks?: typeof maskedClocks];

const STATUS_PAGE =
  'a request for a status page such as /server-status was refused: a rule that names it opens it';

export async function openCore(
  given: CoreSettings,
  log: Log,
  ...[time = preciseClock, stopwatch = systemStopwatch, openClocks = maskedClocks]: TimeSources
): Promise<Core> {
  const settings = withDefaults(given);
  const assets = await loadAssets();
  const clock: Clock = () => Math.floor(time());
  const { secret, store, state } = await openData(settings, clock, log);
  const clocks = openClocks(secret, time);
  const closeData = (): Promise<void> => store.close().finally(() => state.close());
  const policy = new Policy(stopwatch, settings);
  const base = { settings, log, clock, clocks, stopwatch, secret, store, state, policy };
  const issuer = await openIssuer(base).catch(async (error: unknown) => {
    await closeData();
    throw error;
  });
  const passes = new PassTable(base);
  const deps: Parts = {
    ...base,
    issuer,
    passes,
    admission: new Admission(issuer.redeemer, passes),
    challenges: new Challenges(issuer.keyring),
    refusals: new Map(),
  };
  const refuse = createRefuse(deps, assets);
  const routeFor = createRouter({ ...deps, assets, refuse });
  const traffic = new Traffic({ ...deps, refuse, fail });

  /** No promise unless it waits for something: a flood's requests never do. */
  function answer(visit: Visit, forward: Forward): void | Promise<void> {
    const { request, site } = visit;
    const isServed =
      settings.site === undefined
        ? circuitOf(request.socket).mayName(site)
        : site === settings.site;
    if (!isServed) return misdirect(visit.response, log);
    const malformed = checkForm(visit);
    if (malformed) return refuse(visit, malformed);
    const route = routeFor(request);
    // Not a health check, which has no wallet and may use any name.
    if (issuer.names.needsHeir && (isForTokens(request) || audienceOf(request) !== 'other')) {
      issuer.names.offerInheritance(site);
    }
    if (route === undefined) {
      if (!isHiddenStatusPage(settings.rules, request.method ?? '', request.url ?? '')) {
        return traffic.serve(visit, forward);
      }
      log(STATUS_PAGE);
      return refuse(visit, new Refusal('not-found'));
    }
    const isTooOften = circuitOf(request.socket).countAnswer(stopwatch());
    return isTooOften ? refuse(visit, new Refusal('gate-busy')) : route(visit);
  }

  function fail(visit: Visit, error: unknown): void {
    // Only the kind of error: its message may quote the request.
    const { code, name } = error as NodeJS.ErrnoException;
    log(`a request failed inside the gate: ${code ?? name}`);
    if (visit.response.headersSent) visit.response.destroy();
    else refuse(visit, new Refusal('gate-failed'));
  }

  const stopTimers = startTimers(deps);
  return {
    ...deps,
    traffic,
    introductions: new Introductions(deps),
    refuse,
    addHeaders: createAddHeaders(deps),
    dates: new DateMask(clocks, clock),
    serve(visit, forward) {
      try {
        answer(visit, forward)?.catch((error: unknown) => fail(visit, error));
      } catch (error) {
        fail(visit, error);
      }
    },
    reconfigure(live) {
      const { data, secretFile, store, site, tokenTypes, keyHours, memberKeyDays } = settings;
      const fixed = { data, secretFile, store, site, tokenTypes, keyHours, memberKeyDays };
      const unpinned = { price: undefined, maxInFlight: undefined };
      policy.configure(Object.assign(settings, unpinned, withDefaults(live), fixed));
    },
    async close() {
      await stopTimers();
      await passes.saveUse();
      await issuer.close();
      await closeData();
    },
  };
}

async function openData(
  settings: Settings,
  clock: Clock,
  log: Log,
): Promise<Pick<Parts, 'secret' | 'store' | 'state'>> {
  const { data, secretFile = join(data, 'secret') } = settings;
  await mkdir(data, { recursive: true, mode: 0o700 }).catch(cannotUse(`the data folder ${data}`));
  const isSecretOld = existsSync(secretFile);
  const secret = await loadSecret(secretFile, log).catch(
    cannotUse(`the secret file ${secretFile}`),
  );
  const state = await GateState.open(join(data, 'state.json'), storeIdOf(secret), log);
  const history = { state, isSecretOld, clock };
  const store = await openStore({ data, url: settings.store, secret, log, ...history });
  return { secret, state, store: reportingFailures(store, log) };
}
