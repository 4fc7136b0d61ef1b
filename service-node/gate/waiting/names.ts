/** What the waiting lane and the challenge page share. */

import { GATE_PREFIX } from '../../../sdk-ts/wire/names.js';

export const WAIT_ROUTE = `${GATE_PREFIX}wait`;
/** The response header that gives the `WaitState`. */
export const WAIT_HEADER = 'postern-wait';
/** How often a waiting browser asks. */
export const ASK_SECONDS = 4;

/** `early` is within the minimum wait, and `queued` beyond it. */
export type WaitState = 'early' | 'queued' | 'ready' | 'no-cookies';

/** What follows the wait: the page refreshes itself, or the visitor reloads it, or resends a form. */
export const NEXT_STEPS = ['refresh', 'reload', 'resend'] as const;
export type NextStep = (typeof NEXT_STEPS)[number];
