/** The floods that the scenarios share. */

import { Agent } from 'node:http';
import { ROUTES } from '../../sdk-ts/wire/names.js';
import type { Flood } from './flood.js';
import type { Stage } from './stage.js';
import { ask } from './visitors.js';

export const TOKENLESS: Flood = { kind: 'tokenless', perSecond: 5000 };
export const SLOW: Flood = { kind: 'slow', connections: 5000 };
/** A second of checks has room for about 1,100 tokens. */
export const FORGERIES = { below: 600, above: 4000 };

export function forged({ mint }: Stage, perSecond: number): Flood {
  const token = Buffer.from(mint.tokens(1).join(), 'base64url').fill(1, 100, 110);
  const order = Buffer.from(mint.order(1).body).toString('latin1');
  return { kind: 'forged', perSecond, token: token.toString('base64url'), order };
}

/** 10,000 work tokens, half of them redeemed now. */
export async function paid({ mint, port, gate }: Stage): Promise<Flood> {
  const flood = { kind: 'paid', perSecond: 5000 } as const;
  // To anything but a gate they are so many bytes.
  if (gate === undefined) return { ...flood, passes: ['postern=none'], tokens: [] };

  const [tokens, agent] = [mint.tokens(10_000), new Agent({ keepAlive: true })];
  const passes: string[] = [];
  async function redeem(): Promise<void> {
    while (tokens.length > 5000) {
      const headers = { 'postern-token': tokens.pop() };
      const { pass, status } = await ask(port, ROUTES.pass, headers, { agent, method: 'POST' });
      if (pass === undefined) throw new Error(`a real token got status ${status}`);
      passes.push(pass);
    }
  }
  await Promise.all(Array.from({ length: 32 }, redeem));
  agent.destroy();
  return { ...flood, passes, tokens };
}
