/** Requests to the gate's pass route, all about one pass and the page that it is wanted for. */

import { exchange, type PassSlot, type Reply, type Transport } from '../net/transport.js';
import { HEADERS, NO_TOKEN, ROUTES } from '../wire/names.js';
import { PATIENCE } from './insist.js';

/** No gate asks for more. */
const MAX_NEED = 1000;
/** Leaves room for other headers, although encoding may treble it. */
const MAX_TARGET_LENGTH = 2000;

/** The tokens that a `Postern-Need` header asks for. The first release of the gate sends none. */
export function parseNeed(header: string | null | undefined): number | undefined {
  return header && /^\d+$/.test(header) ? Math.min(Number(header), MAX_NEED) : undefined;
}

export function needIn({ headers }: Pick<Reply, 'headers'>): number | undefined {
  return parseNeed(headers.get(HEADERS.need));
}

/** Names the page, since a slow one costs more. */
export function passUrlFor(page: URL): URL {
  const target = (page.pathname + page.search).slice(0, MAX_TARGET_LENGTH);
  return new URL(`${ROUTES.pass}?for=${encodeURIComponent(target)}`, page.origin);
}

export class PassRoute {
  readonly transport: Transport;
  readonly page: URL;
  readonly slot: PassSlot;

  constructor(transport: Transport, page: URL, slot: PassSlot = {}) {
    this.transport = transport;
    this.page = page;
    this.slot = slot;
  }

  /** In a page this also removes a dead pass, which the browser would send with the next payment. */
  check(signal?: AbortSignal, deadlineMs?: number): Promise<Reply> {
    return this.#ask({ headers: { [HEADERS.token]: NO_TOKEN } }, signal, deadlineMs);
  }

  /** Adds a token or work to the pass, or starts one with it. */
  pay(payment: Pick<RequestInit, 'headers' | 'body'>, signal?: AbortSignal): Promise<Reply> {
    return this.#ask({ ...payment, method: 'POST' }, signal);
  }

  /** Whether the pass fails to come back to the gate, so that each payment would start another. */
  async isLost(signal?: AbortSignal): Promise<boolean> {
    if (this.slot.pass !== undefined) return false;
    const reply = await this.check(signal, PATIENCE.firstMs).catch(() => signal?.throwIfAborted());
    return reply?.headers.get(HEADERS.refusal) === 'token-needed';
  }

  #ask(init: RequestInit, signal?: AbortSignal, deadlineMs = PATIENCE.maxMs): Promise<Reply> {
    const sending = { ...init, credentials: 'same-origin', passSlot: this.slot } as const;
    return exchange(this.transport, passUrlFor(this.page), { ...sending, signal, deadlineMs });
  }
}
