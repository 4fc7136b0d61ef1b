/** How the client reaches a site, and how it reads what a stranger answers. */

import { anySignal, untilAborted } from '../common/async.js';
import { readCapped } from '../common/read-capped.js';
import { asciiExcerpt } from '../common/text.js';
import { malformed, messageOf, PosternError } from '../errors.js';
import { fromUtf8 } from '../wire/bytes.js';
import type { DeliveredPass } from '../wire/cookies.js';
import { ROUTES } from '../wire/names.js';

/** Holds one pass, through all its renewals. In a page it stays empty: the browser hides the cookie. */
export interface PassSlot {
  pass?: DeliveredPass;
}

export interface Sending extends RequestInit {
  /** The pass to send, even with a token, in place of any other. It receives the pass that comes back. */
  passSlot?: PassSlot | undefined;
}

export interface Transport {
  /** If false, `send` returns redirects as they are, whatever `init.redirect` says. */
  followsRedirects: boolean;
  /** Its cookies end with it. A browser's would outlast it, and link one use to the next. */
  hasOwnCookies?: boolean;
  send(url: URL, init: Sending): Promise<Response>;
}

export type Socket = WebSocket & { terminate?(): void };

/** A transport that can also reach a relay. */
export interface SocketTransport extends Transport {
  /** A WebSocket to an http or https URL. It may not be open yet. */
  openSocket(url: URL): Promise<Socket>;
}

/** Connections that are made for one task, and end with it. */
export interface Route {
  /** A transport of its own. With `hidden`, a directory's key, `origin` is its rendezvous. */
  connect(origin: URL, hidden?: string): Transport;
  reaches(origin: URL): Promise<boolean>;
  close(): void;
}

export interface Reply {
  status: number;
  headers: Headers;
  body: Uint8Array;
}

/** No message from a gate comes near this. */
const MAX_BODY_BYTES = 16_384;
/** For an exchange that names no deadline. The slowest, a directory's, takes no longer. */
const DEFAULT_DEADLINE_MS = 180_000;

/** Without separate circuits, each of these requests needs its own connection to stay unlinked. */
export function isIssuance({ pathname }: URL): boolean {
  return [ROUTES.directory, ROUTES.work, ROUTES.issue].some((route) => route === pathname);
}

export function send(transport: Transport, url: URL, init: Sending): Promise<Response> {
  return overNetwork(url, init.signal, () => transport.send(url, init));
}

/**
 * A whole exchange with the gate itself, leaving no cached state that could be a tag. The deadline is
 * for the last byte of the answer.
 */
export function exchange(
  transport: Transport,
  url: URL,
  { deadlineMs = DEFAULT_DEADLINE_MS, ...init }: Sending & { deadlineMs?: number },
  maxBytes?: number,
): Promise<Reply> {
  return withDeadline(url, init.signal, deadlineMs, async (signal) => {
    const response = await send(transport, url, {
      credentials: 'omit',
      cache: 'no-store',
      redirect: 'manual',
      referrerPolicy: 'no-referrer',
      ...init,
      signal,
    });
    return receive(response, url, signal, maxBytes);
  });
}

export function receive(
  response: Response,
  url: URL,
  signal: RequestInit['signal'],
  maxBytes = MAX_BODY_BYTES,
): Promise<Reply> {
  return overNetwork(url, signal, async () => {
    const body = await readCapped(chunksOf(response, signal), maxBytes);
    if (body.length > maxBytes && response.ok) throw malformed('the answer is too long');
    return { status: response.status, headers: response.headers, body };
  });
}

/** Drops a body that is of no interest, so it does not matter if it has broken off. */
export async function discard(response: Response): Promise<void> {
  await response.body?.cancel().catch(() => {});
}

/** Not every browser can iterate over a stream. */
async function* chunksOf(
  { body }: Response,
  signal: RequestInit['signal'],
): AsyncGenerator<Uint8Array> {
  if (!body) return;
  const reader = body.getReader();
  const read = () => untilAborted(reader.read(), signal);
  try {
    for (let next = await read(); next.value; next = await read()) yield next.value;
  } finally {
    await reader.cancel();
  }
}

/** The gate's reason for a refusal, cut down to what is safe to show in a terminal. */
export function reasonIn({ status, headers, body }: Reply): string {
  const isText = headers.get('content-type')?.startsWith('text/plain');
  const line = isText ? asciiExcerpt(fromUtf8(body).replace(/\n.*/s, '')) : '';
  return line === '' ? `status ${status}` : `status ${status}, "${line}"`;
}

async function overNetwork<Result>(
  url: URL,
  signal: RequestInit['signal'],
  action: () => Promise<Result>,
): Promise<Result> {
  try {
    return await action();
  } catch (cause) {
    signal?.throwIfAborted();
    if (cause instanceof PosternError) throw cause;
    // Node's fetch keeps the useful message one level down.
    const detail =
      (cause instanceof Error && cause.cause && messageOf(cause.cause)) || messageOf(cause);
    throw new PosternError('network', `cannot reach ${url.host}: ${detail}`, { cause });
  }
}

/** Fails with `network` at the deadline, even if `action` does not heed its signal. */
export async function withDeadline<Result>(
  origin: Pick<URL, 'host'>,
  signal: RequestInit['signal'],
  milliseconds: number,
  action: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  signal?.throwIfAborted();
  const deadline = new AbortController();
  const late = new PosternError('network', `${origin.host} took too long to answer`);
  const timer = setTimeout(() => deadline.abort(late), milliseconds);
  try {
    const either = anySignal(signal, deadline.signal);
    return await untilAborted(action(either), either);
  } finally {
    clearTimeout(timer);
  }
}
