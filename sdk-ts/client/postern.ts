import { untilAborted } from '../common/async.js';
import type { WorkOptions } from '../equix/prove.js';
import { invalid, messageOf, PosternError } from '../errors.js';
import { followRedirects, type Outgoing } from '../net/redirects.js';
import { DEADLINES_MS } from '../net/retries.js';
import { discard, receive, send, withDeadline } from '../net/transport.js';
import type { ViaOptions } from '../relay/route.js';
import { type StorageOption, storageFrom } from '../wallet/web-storage.js';
import { KEY_CLASSES, type KeyClass } from '../wire/issuer-directory.js';
import { HEADERS, siteOf } from '../wire/names.js';
import { ClientFactory, type KeyCheckOptions } from './client-factory.js';
import { GrantClaimer } from './grant-claimer.js';
import { PassPurchases } from './pass-purchases.js';
import { needIn, PassRoute } from './pass-route.js';
import { type SiteClient, tokenRefused } from './site-client.js';
import { directSender, pageSender, type TokenSender } from './token-sender.js';

export interface PosternOptions extends ViaOptions, KeyCheckOptions {
  /** The site, such as `http://example.onion`. */
  origin: string | URL;
  /** Node only: Tor's SOCKS port as `HOST:PORT`. An onion address needs it. */
  socks?: string | undefined;
  /** Where to keep tokens. By default they stay in memory. */
  storage?: StorageOption | undefined;
  /** The longest that one batch of tokens, or the work for one pass, may take. At most 280, which is the default. */
  maxSeconds?: number | undefined;
  /** Whether `fetch` claims the grants that it meets while member tokens are low. By default it does. */
  claimGrants?: boolean | undefined;
}

type FetchOptions = RequestInit & Pick<WorkOptions, 'onProgress'>;

/** A stored token may be stale, but a site that refuses two will refuse a third. */
const TOKENS_PER_REQUEST = 2;

/** A client for one site behind a Postern gate. */
export class Postern {
  readonly #options: PosternOptions;
  readonly #clients: ClientFactory;
  readonly #client: SiteClient;
  readonly #sender: TokenSender;
  readonly #purchases = new PassPurchases();
  readonly #claimer: GrantClaimer;

  constructor(options: PosternOptions) {
    this.#options = { ...options };
    this.#clients = new ClientFactory({ ...options, storage: storageFrom(options?.storage) });
    const { client } = this.#clients;
    this.#client = client;
    this.#sender = client.transport.followsRedirects ? pageSender(client) : directSender(client);
    this.#claimer = new GrantClaimer(this.#clients);
  }

  /**
   * Like the global `fetch`, with URLs relative to the origin. If the gate asks for tokens, this
   * spends them, doing the work for any that it lacks, and sends the request again.
   */
  async fetch(input: string | URL | Request, options: FetchOptions = {}): Promise<Response> {
    const request = await this.#prepare(input, options);
    await this.#clients.noteUse(request.init.signal);
    const work = { signal: request.init.signal ?? undefined, onProgress: options.onProgress };
    const sendHop = async (hop: Outgoing): Promise<Response> => {
      if (!this.#isOwn(hop.url)) return send(this.#client.transport, hop.url, hop.init);
      const response = await this.#enter(hop, work);
      if (this.#options.claimGrants ?? true) await this.#claimer.offer(response, work.signal);
      return response;
    };
    return this.#client.transport.followsRedirects
      ? sendHop(request)
      : followRedirects(request, sendHop);
  }

  /** Earns `count` more tokens for later. Resolves to the new balance. */
  async stock(count: number, options?: WorkOptions): Promise<number> {
    await this.#clients.noteUse(options?.signal);
    // On a circuit of its own, so that the site cannot tie the purchase to a visit.
    await this.#clients.connect().stock(count, options);
    return this.balance();
  }

  /** Turns a response's `Postern-Grant` header into member tokens. Resolves to the new balance. */
  async claim(grant: string, options?: Pick<WorkOptions, 'signal'>): Promise<number> {
    await this.#clients.noteUse(options?.signal);
    await this.#claimer.claim(grant, { signal: options?.signal });
    return this.balance();
  }

  /** How many unexpired tokens are held, in all or of one class. */
  async balance(keyClass?: KeyClass): Promise<number> {
    if (keyClass !== undefined && !KEY_CLASSES.includes(keyClass)) {
      throw invalid("the class must be 'work' or 'member'");
    }
    return this.#client.wallet.balance(keyClass);
  }

  #isOwn(url: URL): boolean {
    return siteOf(url.host) === this.#client.site;
  }

  /** Reads the body into memory, since a challenged request has to be sent twice. */
  async #prepare(input: string | URL | Request, options: FetchOptions): Promise<Outgoing> {
    let request: Request;
    try {
      const target = input instanceof Request ? input : new URL(input, this.#client.origin);
      request = new Request(target, options);
    } catch (cause) {
      throw new PosternError('invalid-argument', messageOf(cause), { cause });
    }
    const url = new URL(request.url);
    if (!this.#isOwn(url)) throw invalid(`${url.host} is not part of ${this.#client.site}`);
    const { method, headers, credentials, redirect, cache } = request;
    const signal = options.signal ?? (input instanceof Request ? input.signal : null);
    const bytes = await untilAborted(request.arrayBuffer(), signal);
    const body = bytes.byteLength === 0 ? null : bytes;
    const init = { ...options, method, headers, credentials, redirect, cache, signal, body };
    return { url, init };
  }

  async #enter(request: Outgoing, work: WorkOptions): Promise<Response> {
    for (;;) {
      const sentAfter = this.#purchases.count;
      const response = await this.#sender.withoutToken(request);
      if (this.#challengeTo(request, response) === undefined) return response;
      const theirPass = this.#purchases.since(sentAfter);
      if (theirPass === undefined) return this.#pay(request, response, work);
      await discard(response);
      await untilAborted(theirPass, work.signal);
    }
  }

  async #pay(request: Outgoing, refusal: Response, work: WorkOptions): Promise<Response> {
    const purchase = this.#purchases.begin();
    try {
      for (let response = refusal, spent = 0, triedPass = false; ; ) {
        const challenge = this.#challengeTo(request, response);
        if (challenge === undefined) return response;
        const needsToken = await this.#sender.needsToken(request, response);
        if (!needsToken && response.headers.get(HEADERS.refusal) === 'site-busy') return response;
        if (spent === TOKENS_PER_REQUEST) {
          const read = (signal: AbortSignal) => receive(response, request.url, signal);
          throw tokenRefused(await withDeadline(request.url, work.signal, DEADLINES_MS[0], read));
        }
        await discard(response);
        if (needsToken || triedPass) {
          const token = await this.#client.answer(challenge, work);
          const paidFor = await this.#prepay(request, token, needIn(response) ?? 1, work);
          purchase.tokenSent();
          response = await this.#sender.withToken(paidFor, token, spent++ > 0);
        } else {
          // Another tab has bought a pass meanwhile.
          triedPass = true;
          response = await this.#sender.withoutToken(request);
        }
      }
    } finally {
      purchase.end();
    }
  }

  /** If `token` alone is too little, gives the request a new pass that holds the rest. */
  async #prepay(
    request: Outgoing,
    token: string,
    need: number,
    work: WorkOptions,
  ): Promise<Outgoing> {
    const { url, init } = request;
    const client = this.#client;
    if (init.credentials === 'omit' || !(await client.takesMore(token, need))) return request;
    const route = new PassRoute(client.transport, url);
    await client.topUp(route, need, { ...work, leaving: 1 });
    return { url, init: { ...init, passSlot: route.slot } };
  }

  #challengeTo(request: Outgoing, response: Response): string | undefined {
    // After a redirect the site has acted on the request already, and must not get it again.
    const safeToRepeat = /^(GET|HEAD)$/.test(request.init.method);
    if (response.redirected && !(safeToRepeat && this.#isOwn(new URL(response.url))))
      return undefined;
    return this.#sender.challengeIn(response);
  }
}
