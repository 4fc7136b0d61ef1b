/** The listener's side of `page-script/proof.ts`. It remembers nothing of those who lack the secret. */

import { type Challenge, isSigned, proofFor, randomHex, runKey } from './page-script/proof.js';
import type { AdminRequest } from './server.js';

const TICKET_MS = 30_000;

export class SignedRequests {
  readonly #run = randomHex();
  /** Each used ticket's expiry. */
  readonly #used = new Map<string, number>();

  /** A ticket needs no seal of its own: the request's signature covers it. */
  async challenge(secret: string, question: string): Promise<Challenge> {
    const [run, ticket] = [this.#run, `${Math.ceil(performance.now() + TICKET_MS)}-${randomHex()}`];
    return { run, ticket, proof: await proofFor(await runKey(secret, run), question, ticket) };
  }

  async accepts(secret: string | undefined, request: AdminRequest): Promise<boolean> {
    const { message, method, path } = request;
    const [, ticket, mac] =
      /^Postern (\d+-\w+)\.(\w+)$/.exec(message.headers.authorization ?? '') ?? [];
    if (secret === undefined || ticket === undefined || mac === undefined) return false;
    const body = await request.body();
    if (typeof body !== 'string') return false;
    const key = await runKey(secret, this.#run);
    return (await isSigned(key, ticket, { method, path, body }, mac)) && this.#use(ticket);
  }

  #use(ticket: string): boolean {
    const [now, expires] = [performance.now(), Number.parseInt(ticket, 10)];
    for (const [old, until] of this.#used) if (until < now) this.#used.delete(old);
    if (expires < now || this.#used.has(ticket)) return false;
    this.#used.set(ticket, expires);
    return true;
  }
}
