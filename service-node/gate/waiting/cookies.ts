/** The two cookies of a wait. Both are removed when it ends. */

import type { IncomingMessage } from 'node:http';
import { WAIT_ROUTE } from './names.js';
import { TICKET_SECONDS } from './ticket-queue.js';

const TICKET = 'postern-ticket';
/** The same for everyone. It shows at every address that cookies work, which the ticket cannot. */
const MARK = 'postern-waiting';
const MARK_SECONDS = 120;
/** A subdomain can plant a cookie of the same name, so the first is not always ours. */
const MAX_TICKETS = 3;

const TICKET_PAIR = new RegExp(`(?:^|;)[ \\t]*${TICKET}=([\\w-]*)`, 'g');
const MARK_PAIR = new RegExp(`(?:^|;)[ \\t]*${MARK}=`);

function cookie(pair: string, path: string, seconds: number): string {
  return `${pair}; Max-Age=${seconds}; Path=${path}; HttpOnly; SameSite=Lax`;
}

export const SET_MARK = cookie(`${MARK}=1`, '/', MARK_SECONDS);
export const CLEAR_BOTH = [cookie(`${TICKET}=`, WAIT_ROUTE, 0), cookie(`${MARK}=`, '/', 0)];

export function setTicket(value: string): string {
  return cookie(`${TICKET}=${value}`, WAIT_ROUTE, TICKET_SECONDS);
}

export function ticketsIn({ headers: { cookie = '' } }: IncomingMessage): string[] {
  return Array.from(cookie.matchAll(TICKET_PAIR), ([, value = '']) => value).slice(0, MAX_TICKETS);
}

export function hasMark({ headers: { cookie = '' } }: IncomingMessage): boolean {
  return MARK_PAIR.test(cookie);
}
