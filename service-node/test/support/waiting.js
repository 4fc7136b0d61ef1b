/** A visitor's way through the waiting line. */

import { WAIT_ROUTE } from '#service/gate/waiting/names.js';
import { MINIMUM_WAIT_SECONDS } from '#service/gate/waiting/ticket-queue.js';
import { ask } from './http.js';

export const TICKET = /postern-ticket=[\w-]+/;

/** Each time on a new connection. */
export async function askWaitingRoom(gate, cookie = '', { query = '', host = gate.host } = {}) {
  const reply = await ask(gate, WAIT_ROUTE + query, { headers: { cookie, host } });
  const [ticket] = TICKET.exec(reply.headers['set-cookie']) ?? [];
  return { ...reply, ticket, state: reply.headers['postern-wait'] };
}

export async function ripeTicket(gate, options) {
  const { ticket } = await askWaitingRoom(gate, '', options);
  gate.now += MINIMUM_WAIT_SECONDS;
  return ticket;
}

export async function waitedPass(gate) {
  return (await askWaitingRoom(gate, await ripeTicket(gate))).pass;
}
