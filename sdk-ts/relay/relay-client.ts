/** One paid link to an entry, and a fresh session for each server that is reached over it. */

import { hex } from '@scure/base';
import { lazy } from '../common/async.js';
import { hasCode, malformed, messageOf, PosternError } from '../errors.js';
import { reasonIn, type Transport } from '../net/transport.js';
import { isGenuine, readNotice } from '../wire/notice.js';
import { RELAY_ROUTES } from '../wire/relay.js';
import type { RelayedResponse } from '../wire/relay-http.js';
import type { ListedRelay } from '../wire/relay-list.js';
import { Caller } from './caller.js';
import { Entry } from './entry.js';
import type { EntryOptions } from './link-payment.js';
import { entropy, type Hornet, loadHornet } from './module.js';
import { fetchList, PathSelector } from './path-selector.js';
import { Session } from './session.js';
import { relayedTransport } from './transport.js';
import type { Via } from './via.js';

interface RelayClientOptions extends EntryOptions {
  via: Via;
  /** For whoever can be recognised from one link to the next, and so must keep its middles. */
  seed?: Uint8Array;
}

export class RelayClient {
  readonly pathSelector: PathSelector;
  readonly #hornet: Hornet;
  readonly #hops: number;
  /** Not paid for until a destination has been found in the list. */
  readonly #entry: () => Promise<Entry>;

  static async start(options: RelayClientOptions): Promise<RelayClient> {
    const { via } = options;
    const hornet = await loadHornet();
    const list = await firstOf(via.entries, (entry) => fetchList(entry, via.signer, options));
    return new RelayClient(hornet, new PathSelector(list, via, options.seed), options);
  }

  private constructor(hornet: Hornet, pathSelector: PathSelector, options: RelayClientOptions) {
    this.pathSelector = pathSelector;
    this.#hornet = hornet;
    this.#hops = options.via.hops;
    this.#entry = lazy(() =>
      firstOf(pathSelector.entries, (relay) => Entry.open(hornet, relay, options)),
    );
  }

  reaches(origin: URL): boolean {
    return !(this.pathSelector.exitFor(origin) instanceof PosternError);
  }

  /** With `hidden`, a directory's key, `origin` is its rendezvous. */
  transportTo(origin: URL, hidden?: string): Transport {
    const exit =
      hidden === undefined ? this.pathSelector.exitFor(origin) : this.pathSelector.relayAt(origin);
    if (exit instanceof PosternError) throw exit;
    return relayedTransport(async () => {
      const session = await this.sessionTo(exit);
      return hidden === undefined ? new Caller(session) : this.#callHidden(session, exit, hidden);
    });
  }

  async sessionTo(exit: ListedRelay): Promise<Session> {
    const deps = { hornet: this.#hornet, pathSelector: this.pathSelector, hops: this.#hops };
    return Session.open({ ...deps, entry: await this.#entry() }, exit);
  }

  async #callHidden(session: Session, rendezvous: ListedRelay, key: string): Promise<Caller> {
    const path = `${RELAY_ROUTES.notice}?key=${key}`;
    const request = { method: 'GET' as const, site: '', path, headers: {}, body: new Uint8Array() };
    const response = await new Caller(session).ask(request);
    if (response.status !== 200) throw refusedBy(rendezvous, response);
    const notice = readNotice(response.body);
    if (hex.encode(notice.key) !== key || !isGenuine(response.body, hex.decode(rendezvous.key))) {
      throw malformed("the rendezvous gave a notice that is not the hidden directory's");
    }
    const channel = this.#hornet.Channel.call(notice.callee, entropy());
    return new Caller(session, { channel, nested: notice.address, expires: notice.expires });
  }
}

export function refusedBy({ url }: ListedRelay, response: RelayedResponse): PosternError {
  const reason = reasonIn({ ...response, headers: new Headers(response.headers) });
  return new PosternError('no-route', `the rendezvous ${new URL(url).host} refused: ${reason}`);
}

/** In order, and not all at once: each entry that is tried learns of the visitor. */
async function firstOf<Item, Result>(
  items: readonly Item[],
  attempt: (item: Item) => Promise<Result>,
): Promise<Result> {
  const failures: string[] = [];
  for (const item of items) {
    try {
      return await attempt(item);
    } catch (error) {
      if (!hasCode(error, 'network', 'malformed', 'no-route')) throw error;
      failures.push(messageOf(error));
    }
  }
  throw new PosternError('no-route', [...new Set(failures)].join('; '));
}
