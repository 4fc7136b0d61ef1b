/** Who may use the admin listener. Loopback alone is not enough: a browser can be sent there. */

import { timingSafeEqual } from 'node:crypto';
import { existsSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { sha256 } from '../../common/hash.js';
import { isLoopback } from '../../common/http/endpoint.js';
import type { Log } from '../../common/log.js';
import { createSecretFile } from '../../common/secret-file.js';
import type { FileKeeper } from './file-keeper.js';
import { metricsSecretFileIn, readSecret, secretFileIn } from './files.js';
import { type Challenge, isSigned, proofFor, randomHex, runKey } from './page-script/proof.js';
import type { AdminRequest } from './server.js';

/** The admin listener's. One that cannot be saved yet is missing, and so opens nothing. */
export interface Secrets {
  admin?: string;
  metrics?: string;
}

/** Throws if a file is there and unfit, but not if one cannot be made: the result gains it later. */
export async function loadSecrets(data: string, keeper: FileKeeper, log: Log): Promise<Secrets> {
  const secrets: Secrets = {};
  const files = [
    ['admin', secretFileIn(data)],
    ['metrics', metricsSecretFileIn(data)],
  ] as const;
  for (const [name, path] of files) {
    if (existsSync(path)) secrets[name] = await readSecret(path, log);
    await keeper.add(path, async () => {
      secrets[name] ??= await createSecretFile(path).then(() => readSecret(path, log));
    });
  }
  return secrets;
}

/** A page that has rebound its own name to loopback still sends that name. A tunnel changes the port. */
export function namesLoopback({ headers: { host = '' } }: IncomingMessage): boolean {
  const [, ipv6, name] = /^(?:\[([0-9a-f:]+)\]|([\w.]+))(?::\d+)?$/i.exec(host) ?? [];
  return isLoopback(ipv6 ?? name ?? '');
}

export function comesFromAnotherPage({ headers }: IncomingMessage): boolean {
  const { origin, host, 'sec-fetch-site': relation = 'none' } = headers;
  if (origin !== undefined && origin !== `http://${host}`) return true;
  return relation !== 'none' && relation !== 'same-origin';
}

/** Never a cookie, which a browser would send by itself, and to every port of this host. */
export function bearsSecret({ headers }: IncomingMessage, secret: string | undefined): boolean {
  const [, given = ''] = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '') ?? [];
  return secret !== undefined && timingSafeEqual(sha256(given), sha256(secret));
}

const TICKET_MS = 30_000;

/** The listener's side of `page-script/proof.ts`. It remembers nothing of those who lack the secret. */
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
