/** Everything that holds the token keys. */

import { loadEquix } from '../../sdk-ts/equix/module.js';
import type { Parts } from '../gate/core.js';
import type { Refusal } from '../refusal.js';
import { Cashier } from './cashier.js';
import { type Issuance, issue } from './issue.js';
import { Keyring } from './keyring.js';
import { Redeemer } from './redeemer.js';
import { loadKeyDerivation } from './secret-key.js';

export interface Issuer {
  keyring: Keyring;
  cashier: Cashier;
  redeemer: Redeemer;
  issue(issuance: Issuance): Promise<Uint8Array | Refusal>;
  close(): Promise<void>;
}

export type IssuerParts = Pick<Parts, 'settings' | 'secret' | 'store' | 'clock' | 'policy' | 'log'>;

export async function openIssuer(parts: IssuerParts): Promise<Issuer> {
  const { settings, secret, clock, policy } = parts;
  const [equix, deriveKey] = await Promise.all([loadEquix(), loadKeyDerivation()]);
  const { tokenTypes, keyHours } = settings;
  const keyring = new Keyring({
    secret,
    deriveKey,
    clock,
    tokenTypes,
    epochSeconds: keyHours * 3600,
  });
  const cashier = new Cashier({ ...parts, equix });
  return {
    keyring,
    cashier,
    redeemer: new Redeemer(keyring, parts),
    issue: (issuance) => issue({ keyring, cashier, ration: policy.rations.issuance }, issuance),
    async close() {},
  };
}
