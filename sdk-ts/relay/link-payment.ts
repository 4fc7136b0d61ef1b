/** What a client asks of its entry before it has a link: the list, and the price of a link. */

import { type ProveOptions, prove } from '../equix/prove.js';
import { PosternError } from '../errors.js';
import { exchange, reasonIn, type SocketTransport, withDeadline } from '../net/transport.js';
import { fromUtf8 } from '../wire/bytes.js';
import { isOnion } from '../wire/names.js';
import { RELAY_ROUTES } from '../wire/relay.js';
import type { ListedRelay } from '../wire/relay-list.js';
import { formatPayment, parseQuote, taskFor } from '../wire/work.js';

/** Gives up a token of that site, if there is one. */
export type TakeToken = (site: string) => Promise<string | undefined>;

export interface EntryOptions extends ProveOptions {
  carrier: SocketTransport;
  signal: AbortSignal;
  takeToken?: TakeToken | undefined;
  /** Unix seconds. A server gives its masked clock, since relays see when an expiry steps. */
  clock?: (() => number) | undefined;
}

export const hostClock = (): number => Math.floor(Date.now() / 1000);

const READ_MS = 120_000;

export async function readFromRelay(
  url: URL,
  { carrier, signal }: EntryOptions,
  maxBytes?: number,
): Promise<string> {
  const reply = await withDeadline(url, signal, READ_MS, (signal) =>
    exchange(carrier, url, { signal }, maxBytes),
  );
  if (reply.status === 200) return fromUtf8(reply.body);
  const verb = reply.status === 404 ? 'is no Postern relay' : 'refused';
  throw new PosternError('network', `${url.host} ${verb}: ${reasonIn(reply)}`);
}

/** Resolves to what pays for a hello. Asking the price first saves a token from a relay that is down. */
export async function askPrice(
  { url, issuer }: ListedRelay,
  options: EntryOptions,
): Promise<(hello: Uint8Array) => Promise<string>> {
  const quote = parseQuote(await readFromRelay(new URL(RELAY_ROUTES.work, url), options));
  return async (hello) => {
    const token = issuer && isPrivate(new URL(url)) && (await options.takeToken?.(issuer));
    if (token) return `token ${token}`;
    const proofs = await prove(taskFor(quote, hello, 1), options);
    return `work ${formatPayment({ ...quote, proofs })}`;
  };
}

/** The greeting has no encryption of its own, and whoever reads a token can spend it first. */
function isPrivate({ protocol, hostname }: URL): boolean {
  const isLoopback = /^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname);
  return protocol === 'https:' || isOnion(hostname) || isLoopback;
}
