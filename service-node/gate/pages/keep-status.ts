/** What the gate and `keep.js` share. It is apart from the other names to keep the challenge page small. */

import { GATE_PREFIX } from '../../../sdk-ts/wire/names.js';

export const KEEP_SCRIPT = `${GATE_PREFIX}keep.js`;
/** With this parameter, the pass route renews a pass and answers with a `KeepStatus`. */
export const KEEP_PARAMETER = 'keep';
export const KEEP_HEADER = 'postern-keep';

const STATES = ['calm', 'none', 'waited', 'work', 'member'] as const;

export interface KeepStatus {
  /** `calm` if no pass is asked for, and otherwise the kind of pass that the request showed. */
  state: (typeof STATES)[number];
  /** The tokens' worth to pay now. */
  pay: number;
  /** About how many ordinary requests the pass still pays for. */
  requests: number;
  /** For how many seconds a pass may lie idle. */
  idle: number;
}

export function formatKeepStatus({ state, pay, requests, idle }: KeepStatus): string {
  return `${state};pay=${pay};requests=${requests};idle=${idle}`;
}

export function parseKeepStatus(header: string | null): KeepStatus | undefined {
  const [first, ...rest] = (header ?? '').split(';');
  const state = STATES.find((it) => it === first);
  const given = new URLSearchParams(rest.join('&'));
  const count = (name: string): number => Math.max(0, Math.floor(Number(given.get(name))) || 0);
  return state && { state, pay: count('pay'), requests: count('requests'), idle: count('idle') };
}
