/** Requests to one directory, through its gate if it has one. */

import { challengeIn, SiteClient, tokenRefused } from '../client/site-client.js';
import { anySignal } from '../common/async.js';
import { prove, type WorkOptions } from '../equix/prove.js';
import { PosternError } from '../errors.js';
import { directoryOrigin } from '../net/directory-url.js';
import { exchange, type Reply, reasonIn, type Transport, withDeadline } from '../net/transport.js';
import { type Bytes, fromUtf8 } from '../wire/bytes.js';
import {
  BINARY,
  DIRECTORY_HEADERS,
  DIRECTORY_ROUTES,
  type PartKind,
  RESPONSE_BYTES,
} from '../wire/directory.js';
import { HEADERS, NO_TOKEN } from '../wire/names.js';
import { formatPayment, MAX_WORK_SECONDS, parseQuote, taskFor } from '../wire/work.js';
import type { ServerReport } from './result.js';

export interface DirectoryOptions extends WorkOptions {
  /** The longest that the work for one request may take. */
  maxSeconds?: number | undefined;
  /** Unix seconds, for judging the keys of the directory's gate. */
  clock?: (() => number) | undefined;
}

export interface AskOptions {
  headers?: Record<string, string>;
  /** Gives up this request alone. */
  signal?: AbortSignal | undefined;
  maxBytes?: number;
}

export interface Connector {
  /** A new client, with a connection of its own. */
  connect(origin: URL, hidden?: string): DirectoryClient;
  /** Unix seconds. */
  clock(): number;
}

/**
 * An answer that has not been decoded. Call it exactly once: that also erases its secrets.
 * Where servers disagree, `isSigned` picks the record to believe.
 */
export type UndecodedAnswer = (isSigned: (record: Uint8Array) => boolean) => DecodedAnswer;

export interface DecodedAnswer {
  record?: Uint8Array | undefined;
  /** Why a missing record does not show that nothing is published. */
  flaw?: string;
  servers?: ServerReport[];
}

/** One server that takes uploads. A descriptor is given as text. */
export type Uploader = (kind: PartKind, body: Bytes) => Promise<Refusal | undefined>;

interface Refusal {
  code: string | undefined;
  /** With `not-continued`, the commitments that are held. */
  content: Uint8Array;
  error: PosternError;
}

/** Closes the connection at once, so that its end cannot show what was decoded. Browsers ignore it. */
export const NO_REUSE = { connection: 'close' };

/** Long enough for a new circuit and a directory that is rebuilding its table. */
const REQUEST_MS = 180_000;
/** The price can rise while we work. */
const PAYMENTS = 2;

export class DirectoryClient {
  readonly origin: URL;
  readonly options: DirectoryOptions;
  readonly #gate: SiteClient;

  constructor(directory: string | URL, transport: Transport, options: DirectoryOptions = {}) {
    this.origin = directoryOrigin(directory);
    this.options = options;
    const { maxSeconds, clock } = options;
    this.#gate = new SiteClient({ origin: this.origin, transport, maxSeconds, clock });
  }

  /** A GET, or a POST if there is a body. */
  async ask(path: string, body?: Bytes, options: AskOptions = {}): Promise<Reply> {
    const { transport } = this.#gate;
    const { onProgress } = this.options;
    const { headers, maxBytes = RESPONSE_BYTES } = options;
    const signal = anySignal(this.options.signal, options.signal);
    const send = (token: string): Promise<Reply> => {
      const init: RequestInit = {
        ...(body && { method: 'POST', body }),
        headers: { ...(body && { 'content-type': BINARY }), ...headers, [HEADERS.token]: token },
        credentials: transport.hasOwnCookies ? 'same-origin' : 'omit',
      };
      return withDeadline(this.origin, signal, REQUEST_MS, (signal) =>
        exchange(transport, new URL(path, this.origin), { ...init, signal }, maxBytes),
      );
    };

    const first = await send(NO_TOKEN);
    const challenge = challengeIn(first);
    if (challenge === undefined) return first;
    const token = await withDeadline(this.origin, signal, 4 * REQUEST_MS, (signal) =>
      this.#gate.answer(challenge, { signal, onProgress }),
    );
    const second = await send(token);
    if (challengeIn(second) !== undefined) throw tokenRefused(second);
    return second;
  }

  /** The body of the answer. A refusal is an error. */
  async read(path: string, body?: Bytes, options?: AskOptions): Promise<Uint8Array> {
    const reply = await this.ask(path, body, options);
    if (reply.status !== 200) throw this.refused(reply);
    return reply.body;
  }

  refused(reply: Reply): PosternError {
    const isForeign = reply.status === 404 && refusalIn(reply) === undefined;
    const verb = isForeign ? 'is no Postern directory' : 'refused';
    return new PosternError('directory-refused', `${this.origin.host} ${verb}: ${reasonIn(reply)}`);
  }
}

export function refusalIn({ headers }: Reply): string | undefined {
  return headers.get(DIRECTORY_HEADERS.refusal) ?? undefined;
}

/** Uploads to a server that is not an enclave, and so reads what it is given. */
export function httpUploader(server: DirectoryClient): Uploader {
  return async (kind, body) => {
    const path = kind === 'descriptor' ? DIRECTORY_ROUTES.publish : DIRECTORY_ROUTES.commit;
    const reply = await upload(server, path, body);
    if (reply.status === 200) return undefined;
    return { code: refusalIn(reply), content: reply.body, error: server.refused(reply) };
  };
}

export async function upload(server: DirectoryClient, path: string, body: Bytes): Promise<Reply> {
  let reply = await server.ask(path, body);
  for (let paid = 0; paid < PAYMENTS && refusalIn(reply) === 'work-needed'; paid++) {
    const quote = parseQuote(fromUtf8(reply.body));
    const { signal, onProgress, maxSeconds = MAX_WORK_SECONDS } = server.options;
    const proofs = await prove(taskFor(quote, body, 1), { signal, onProgress, maxSeconds });
    const headers = { [DIRECTORY_HEADERS.work]: formatPayment({ ...quote, proofs }) };
    reply = await server.ask(path, body, { headers });
  }
  return reply;
}
