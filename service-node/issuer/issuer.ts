/** Everything that holds the token keys. */

import { loadEquix } from '../../sdk-ts/equix/module.js';
import type { Parts } from '../gate/core.js';
import type { Refusal } from '../refusal.js';
import { Cashier } from './cashier.js';
import { Grants } from './grants.js';
import { type Issuance, issue } from './issue.js';
import { Keyring } from './keyring.js';
import { Keys } from './keys.js';
import { Redeemer } from './redeemer.js';
import { RotationLog } from './rotation-log.js';
import type { Schedule } from './schedule.js';
import { loadKeyDerivation } from './secret-key.js';

export interface Issuer {
  keyring: Keyring;
  keys: Keys;
  cashier: Cashier;
  grants: Grants;
  redeemer: Redeemer;
  issue(issuance: Issuance): Promise<Uint8Array | Refusal>;
  close(): Promise<void>;
}

export type IssuerParts = Pick<Parts, 'settings' | 'secret' | 'store' | 'clock' | 'policy' | 'log'>;

export async function openIssuer(parts: IssuerParts): Promise<Issuer> {
  const { settings, secret, store, clock, policy, log } = parts;
  const [equix, deriveKey] = await Promise.all([loadEquix(), loadKeyDerivation()]);
  const { tokenTypes, keyHours, memberKeyDays } = settings;
  const rotations = new RotationLog(store, {
    work: keyHours * 3600,
    member: memberKeyDays * 86_400,
  });
  await rotations.watch(log);
  const schedule = (): Schedule | undefined => rotations.schedule;
  const keyring = new Keyring({ secret, deriveKey, clock, tokenTypes, schedule });
  const cashier = new Cashier({ ...parts, equix });
  const grants = new Grants(parts);
  const ration = policy.rations.issuance;
  return {
    keyring,
    keys: new Keys(keyring, rotations, clock),
    cashier,
    grants,
    redeemer: new Redeemer(keyring, parts),
    issue: (issuance) => issue({ keyring, cashier, grants, ration }, issuance),
    close: () => rotations.close(),
  };
}
