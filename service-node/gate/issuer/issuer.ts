/** Everything that holds the token keys. */

import { loadEquix } from '../../../sdk-ts/equix/verifier.js';
import type { Clock, Stopwatch } from '../../common/clock.js';
import type { Log } from '../../common/log.js';
import type { Secret } from '../../common/secret.js';
import type { Policy } from '../policy/policy.js';
import type { Refusal } from '../refusal.js';
import type { Settings } from '../settings/schema.js';
import type { SiteClocks } from '../site-clocks.js';
import type { GateState } from '../store/gate-state.js';
import type { Store } from '../store/store.js';
import { Grants } from './grants.js';
import { KeyAdmin } from './key-admin.js';
import { loadKeyDerivation } from './key-derivation.js';
import { Keyring, typesOf } from './keyring.js';
import { Redeemer } from './redeemer.js';
import { publishingOf } from './rotation-limits.js';
import { RotationLog } from './rotation-log.js';
import type { Schedule } from './schedule.js';
import { SiteNames } from './site-names.js';
import { type Issuance, issue } from './token-request.js';
import { WorkVerifier } from './work-verifier.js';

export interface Issuer {
  keyring: Keyring;
  names: SiteNames;
  keys: KeyAdmin;
  workVerifier: WorkVerifier;
  grants: Grants;
  redeemer: Redeemer;
  issue(issuance: Issuance): Promise<Uint8Array | Refusal>;
  close(): Promise<void>;
}

export interface IssuerDeps {
  settings: Settings;
  secret: Secret;
  store: Store;
  state: GateState;
  policy: Policy;
  /** The host's own. Whatever a visitor can see or probe goes by `clocks`. */
  clock: Clock;
  clocks: SiteClocks;
  stopwatch: Stopwatch;
  log: Log;
}

export async function openIssuer(deps: IssuerDeps): Promise<Issuer> {
  const { settings, clock, policy } = deps;
  const [equix, deriveKey] = await Promise.all([loadEquix(), loadKeyDerivation()]);
  const { tokenTypes, keyHours, memberKeyDays, publishTo = [] } = settings;
  const names = new SiteNames(deps);
  names.own = settings.site;
  const rotations = new RotationLog({
    ...deps,
    epochSeconds: { work: keyHours * 3600, member: memberKeyDays * 86_400 },
    publishing:
      publishTo.length > 0 ? await publishingOf((it) => typesOf(it, tokenTypes)) : undefined,
    onInspection: (inspection) => names.learn(inspection),
  });
  await rotations.watch();
  const schedule = (): Schedule | undefined => rotations.schedule;
  const keyring = new Keyring({ ...deps, deriveKey, names, tokenTypes, schedule });
  const workVerifier = new WorkVerifier({ ...deps, equix, names });
  const grants = new Grants(deps);
  const issuing = { keyring, workVerifier, grants, names, limiter: policy.limiters.issuance };
  return {
    keyring,
    names,
    keys: new KeyAdmin(keyring, rotations, clock, names),
    workVerifier,
    grants,
    redeemer: new Redeemer({ ...deps, keyring, names }),
    async issue(issuance) {
      // So that no token is sold under a key that the store has just stopped vouching for.
      await rotations.poll();
      return issue(issuing, issuance);
    },
    close: () => rotations.close(),
  };
}
