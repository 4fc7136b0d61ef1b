/** Everything that holds the token keys. */

import { loadEquix } from '../../../sdk-ts/equix/module.js';
import type { Parts } from '../core.js';
import type { Refusal } from '../refusal.js';
import { Cashier } from './cashier.js';
import { Grants } from './grants.js';
import { type Issuance, issue } from './issue.js';
import { Keyring, typesOf } from './keyring.js';
import { Keys } from './keys.js';
import { Redeemer } from './redeemer.js';
import { publishingOf } from './rotation-limits.js';
import { RotationLog } from './rotation-log.js';
import type { Schedule } from './schedule.js';
import { loadKeyDerivation } from './secret-key.js';
import { SiteNames } from './site-names.js';

export interface Issuer {
  keyring: Keyring;
  names: SiteNames;
  keys: Keys;
  cashier: Cashier;
  grants: Grants;
  redeemer: Redeemer;
  issue(issuance: Issuance): Promise<Uint8Array | Refusal>;
  close(): Promise<void>;
}

export type IssuerParts = Pick<
  Parts,
  'settings' | 'secret' | 'store' | 'state' | 'clock' | 'clocks' | 'stopwatch' | 'policy' | 'log'
>;

export async function openIssuer(parts: IssuerParts): Promise<Issuer> {
  const { settings, clock, policy } = parts;
  const [equix, deriveKey] = await Promise.all([loadEquix(), loadKeyDerivation()]);
  const { tokenTypes, keyHours, memberKeyDays, publishTo = [] } = settings;
  const names = new SiteNames(parts);
  names.own = settings.site;
  const rotations = new RotationLog({
    ...parts,
    epochSeconds: { work: keyHours * 3600, member: memberKeyDays * 86_400 },
    publishing:
      publishTo.length > 0 ? await publishingOf((it) => typesOf(it, tokenTypes)) : undefined,
    onInspection: (inspection) => names.learn(inspection),
  });
  await rotations.watch();
  const schedule = (): Schedule | undefined => rotations.schedule;
  const keyring = new Keyring({ ...parts, deriveKey, names, tokenTypes, schedule });
  const cashier = new Cashier({ ...parts, equix, names });
  const grants = new Grants(parts);
  const issuing = { keyring, cashier, grants, names, ration: policy.rations.issuance };
  return {
    keyring,
    names,
    keys: new Keys(keyring, rotations, clock, names),
    cashier,
    grants,
    redeemer: new Redeemer(keyring, names, parts),
    async issue(issuance) {
      // So that no token is sold under a key that the store has just stopped vouching for.
      await rotations.poll();
      return issue(issuing, issuance);
    },
    close: () => rotations.close(),
  };
}
