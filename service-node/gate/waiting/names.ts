/** What the waiting lane and the challenge page share. */

import { GATE_PREFIX } from '../../../sdk-ts/wire/names.js';

export const WAIT_ROUTE = `${GATE_PREFIX}wait`;
/** The same for a text browser, which follows links to it. */
export const PLAIN_WAIT_ROUTE = `${GATE_PREFIX}line`;
/** The response header that gives the `WaitState`. */
export const WAIT_HEADER = 'postern-wait';
/** The response header that gives the expected wait, if there is one. */
export const SECONDS_HEADER = 'postern-wait-seconds';
/** How often a waiting browser asks. */
export const ASK_SECONDS = 4;

/** `early` is within the minimum wait, and `queued` beyond it. */
export type WaitState = 'early' | 'queued' | 'ready' | 'no-cookies';

export interface WaitStatus {
  state: WaitState;
  /** The expected wait, unless it is over or the line stands still. */
  seconds?: number | undefined;
}

/** What follows the wait: the page refreshes itself, or the visitor reloads it, or resends a form. */
export const NEXT_STEPS = ['refresh', 'reload', 'resend'] as const;
export type NextStep = (typeof NEXT_STEPS)[number];
