/** Puts the gate together, and decides the way of each request. */

import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import type { RequestListener } from 'node:http';
import { join } from 'node:path';
import { loadEquix } from '../../sdk-ts/equix/module.js';
import { messageOf } from '../../sdk-ts/errors.js';
import { type Clock, systemClock } from '../clock.js';
import { Cashier } from '../issuer/cashier.js';
import { Keyring } from '../issuer/keyring.js';
import { Redeemer } from '../issuer/redeemer.js';
import { loadSecret } from '../issuer/secret.js';
import { loadKeyDerivation } from '../issuer/secret-key.js';
import type { Log } from '../log.js';
import { loadAssets } from '../pages/assets.js';
import { ChallengePages } from '../pages/challenge-page.js';
import { Refusal } from '../refusal.js';
import { openStore } from '../store/open.js';
import { reportingFailures } from '../store/reporting.js';
import { Admission } from './admission.js';
import { Challenges } from './challenges.js';
import { Passes } from './passes.js';
import { createRefuse } from './respond.js';
import { createRouter } from './routes.js';
import { DEFAULTS, type GateSettings, type Mode } from './settings.js';
import { Upstream } from './upstream.js';
import { checkForm, type Visit, visitOf } from './visit.js';

export interface Gate {
  handle: RequestListener;
  /** May be changed while the gate runs. */
  mode: Mode;
  /** The public halves, for a publisher. */
  keys: Pick<Keyring, 'liveBetween'>;
  close(): Promise<void>;
}

const HOUSEKEEPING_MS = 15_000;

export async function openGate(
  given: GateSettings,
  log: Log,
  clock: Clock = systemClock,
): Promise<Gate> {
  const settings = { ...DEFAULTS, ...given };
  const { data, secretFile = join(data, 'secret'), price, tokenTypes } = settings;

  const [equix, deriveKey, assets] = await Promise.all([
    loadEquix(),
    loadKeyDerivation(),
    loadAssets(),
  ]);
  await opening(`the data folder ${data}`, () => mkdir(data, { recursive: true, mode: 0o700 }));
  const storeFile = join(data, 'spent.mdb');
  if (existsSync(secretFile) && !existsSync(storeFile)) {
    log('the store is new but the secret is not: any token spent before will work once more');
  }
  const secret = await opening(`the secret file ${secretFile}`, () => loadSecret(secretFile));
  const store = reportingFailures(
    await opening(`the store ${storeFile}`, () => openStore(storeFile)),
    log,
  );

  const keyring = new Keyring({
    secret,
    deriveKey,
    clock,
    tokenTypes,
    epochSeconds: settings.keyHours * 3600,
  });
  const cashier = new Cashier({ secret, store, equix, clock, price });
  const passes = new Passes(secret, clock, settings);
  const admission = new Admission(new Redeemer(keyring, store, settings.spendsPerKey), passes);
  const challenges = new Challenges(keyring);
  const refuse = createRefuse(challenges, new ChallengePages(assets.script));
  const routeFor = createRouter({ keyring, cashier, admission, assets, refuse });
  const upstream = new Upstream({
    url: settings.upstream,
    timeoutSeconds: settings.upstreamSeconds,
    refuse,
    log,
  });

  async function serve(visit: Visit): Promise<void> {
    const malformed = checkForm(visit);
    if (malformed) return refuse(visit, malformed);
    const route = routeFor(visit.request);
    if (route) return route(visit);
    if (gate.mode === 'open') {
      return upstream.forward(visit, { advertise: () => challenges.headerFor(visit.site) });
    }

    const pass = await admission.admit(visit);
    // A forger who has left already still loses the circuit.
    if (pass instanceof Refusal) return refuse(visit, pass);
    if (visit.request.socket.destroyed) return;
    let forwarded = false;
    const turn = pass.enter((turn) => {
      try {
        upstream.forward(visit, { turn });
        forwarded = true;
      } catch (error) {
        fail(visit, error);
      }
    });
    if (turn instanceof Refusal) return refuse(visit, turn);
    visit.response.once('close', () => {
      if (!forwarded) turn.leave();
    });
  }

  function fail(visit: Visit, error: unknown): void {
    // Only the kind of error: its message may quote the request.
    const { code, name } = error as NodeJS.ErrnoException;
    log(`a request failed inside the gate: ${code ?? name}`);
    if (visit.response.headersSent) visit.response.destroy();
    else refuse(visit, new Refusal('gate-failed'));
  }

  let pruning: Promise<void> = Promise.resolve();
  const housekeeping = setInterval(() => {
    passes.forgetExpired();
    // A failure is logged by the store, and the next round tries again.
    pruning = pruning.then(() => store.prune(clock())).catch(() => {});
  }, HOUSEKEEPING_MS).unref();

  const gate: Gate = {
    mode: settings.mode,
    keys: keyring,
    handle(request, response) {
      const visit = visitOf(request, response);
      serve(visit).catch((error: unknown) => fail(visit, error));
    },
    async close() {
      clearInterval(housekeeping);
      upstream.close();
      await pruning;
      await store.close();
    },
  };
  return gate;
}

async function opening<Result>(
  what: string,
  action: () => Result | Promise<Result>,
): Promise<Result> {
  try {
    return await action();
  } catch (cause) {
    throw new Error(`cannot use ${what}: ${messageOf(cause)}`, { cause });
  }
}
