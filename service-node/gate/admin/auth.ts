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
import * as proof from './page-script/proof.js';
import type { AdminRequest } from './server.js';

const TICKET_MS = 30_000;

/** A secret that cannot be saved yet is undefined, and then no request matches it. */
interface Secrets {
  admin?: string;
  metrics?: string;
}

/** Throws if a file is unusable. One that cannot be made yet is added to the result later. */
export async function loadSecrets(data: string, keeper: FileKeeper, log: Log): Promise<Secrets> {
  const secrets: Secrets = {};
  const files = { admin: secretFileIn(data), metrics: metricsSecretFileIn(data) };
  for (const name of ['admin', 'metrics'] as const) {
    const path = files[name];
    if (existsSync(path)) secrets[name] = await readSecret(path, log);
    await keeper.add(path, async () => {
      secrets[name] ??= await createSecretFile(path).then(() => readSecret(path, log));
    });
  }
  return secrets;
}

/** Stops DNS rebinding, where a page still sends its own name. Any port will do, for tunnels. */
export function namesLoopback({ headers: { host = '' } }: IncomingMessage): boolean {
  const [, ipv6, name] = /^(?:\[([0-9a-f:]+)\]|([\w.]+))(?::\d+)?$/i.exec(host) ?? [];
  return isLoopback(ipv6 ?? name ?? '');
}

export function comesFromAnotherPage({ headers }: IncomingMessage): boolean {
  const { origin, host, 'sec-fetch-site': relation = 'none' } = headers;
  if (origin !== undefined && origin !== `http://${host}`) return true;
  return relation !== 'none' && relation !== 'same-origin';
}

/** Only as a bearer token. A browser would send a cookie by itself, to every port of this host. */
export function bearsSecret({ headers }: IncomingMessage, secret: string | undefined): boolean {
  const [, given = ''] = /^Bearer +(\S+)$/i.exec(headers.authorization ?? '') ?? [];
  return secret !== undefined && timingSafeEqual(sha256(given), sha256(secret));
}

/** The listener's side of `page-script/proof.ts`. It remembers nothing of those who lack the secret. */
export class SignedRequests {
  readonly #run = proof.randomHex();
  /** Each used ticket's expiry. */
  readonly #used = new Map<string, number>();

  /** A ticket needs no seal of its own: the request's signature covers it. */
  async challenge(secret: string, path: string): Promise<proof.Challenge> {
    const ticket = `${Math.ceil(performance.now() + TICKET_MS)}-${proof.randomHex()}`;
    const key = await proof.runKey(secret, this.#run);
    return { run: this.#run, ticket, proof: await proof.proofFor(key, path, ticket) };
  }

  async accepts(secret: string | undefined, request: AdminRequest): Promise<boolean> {
    const { message, method, path } = request;
    const [, ticket, mac] =
      /^Postern (\d+-\w+)\.(\w+)$/.exec(message.headers.authorization ?? '') ?? [];
    if (secret === undefined || ticket === undefined || mac === undefined) return false;
    const body = await request.body();
    if (typeof body !== 'string') return false;
    const key = await proof.runKey(secret, this.#run);
    const parts = proof.signedParts(ticket, { method, path, body });
    return (await proof.verify(key, parts, mac)) && this.#use(ticket);
  }

  #use(ticket: string): boolean {
    const [now, expires] = [performance.now(), Number.parseInt(ticket, 10)];
    for (const [old, until] of this.#used) if (until < now) this.#used.delete(old);
    if (expires < now || this.#used.has(ticket)) return false;
    this.#used.set(ticket, expires);
    return true;
  }
}
