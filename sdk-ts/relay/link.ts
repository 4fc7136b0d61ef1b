/** An encrypted link: from a client to its entry, or from one relay to another. */

import { untilAborted } from '../common/async.js';
import { asciiExcerpt } from '../common/text.js';
import { messageOf, PosternError } from '../errors.js';
import { type Socket, type SocketTransport, withDeadline } from '../net/transport.js';
import { type Bytes, concat, utf8 } from '../wire/bytes.js';
import { PACKET_BYTES, REFUSED, RELAY_ROUTES, TOKEN_REFUSED } from '../wire/relay.js';
import { type Link as Cipher, entropy, type Identity } from './module.js';

const KEEP_ALIVE_MS = 30_000;
const MAX_SILENT_INTERVALS = 3;
const DIAL_MS = 120_000;
const IDLE_PACKET = new Uint8Array(PACKET_BYTES);

export class LinkError extends PosternError {
  /** Work may still pay for the link. */
  readonly isTokenRefused: boolean;

  constructor({ host }: URL, why: string, isTokenRefused = false) {
    super('network', `cannot reach the relay ${host}: ${why}`);
    this.isTokenRefused = isTokenRefused;
  }
}

export class Link {
  /** Also given the packets that keep the link alive. */
  onPacket: (packet: Uint8Array) => void = () => {};
  onClose: () => void = () => {};
  /** Past this, packets are dropped as a router would. */
  maxBufferedBytes = 2 * 1024 * 1024;
  readonly #socket: Socket;
  readonly #keepAlive: ReturnType<typeof setInterval>;
  #cipher: Cipher | undefined;
  #silentIntervals = 0;

  constructor(socket: Socket, cipher: Cipher) {
    this.#socket = socket;
    this.#cipher = cipher;
    socket.onclose = () => this.close();
    socket.onmessage = ({ data }) => {
      const packet = this.#cipher?.open(bytesOf(data));
      if (packet?.length !== PACKET_BYTES) return this.close();
      this.#silentIntervals = 0;
      this.onPacket(packet);
    };
    this.#keepAlive = setInterval(() => {
      if (this.#silentIntervals++ === MAX_SILENT_INTERVALS) this.close();
      else this.send(IDLE_PACKET);
    }, KEEP_ALIVE_MS);
  }

  get isOpen(): boolean {
    return this.#cipher !== undefined;
  }

  send(packet: Uint8Array): void {
    if (this.#cipher === undefined || this.#socket.bufferedAmount > this.maxBufferedBytes) return;
    this.#socket.send(this.#cipher.seal(packet) as Bytes);
  }

  close(): void {
    if (this.#cipher === undefined) return;
    this.#cipher.free();
    this.#cipher = undefined;
    clearInterval(this.#keepAlive);
    hangUp(this.#socket);
    this.onClose();
  }
}

export interface Call {
  identity: Identity;
  origin: URL;
  key: Uint8Array;
  carrier: SocketTransport;
  signal: AbortSignal;
  /** The payment for this hello: a token or a proof of work. */
  pay(hello: Uint8Array): string | Promise<string>;
}

/** Resolves to the link, and to how long the relay took to answer. */
export async function dial(call: Call): Promise<{ link: Link; rttMs: number }> {
  const { origin, carrier } = call;
  const dialling = call.identity.dial(call.key, entropy());
  const hello = dialling.hello();
  const greeting = concat([hello, utf8(await call.pay(hello))]);

  return withDeadline(origin, call.signal, DIAL_MS, async (signal) => {
    const opening = carrier.openSocket(new URL(RELAY_ROUTES.link, origin)).catch((cause) => {
      throw cause instanceof PosternError ? cause : new LinkError(origin, messageOf(cause));
    });
    try {
      const socket = await untilAborted(opening, signal);
      const { welcome, rttMs } = await untilAborted(greet(socket, origin, greeting), signal);
      const cipher = dialling.finish(welcome);
      if (cipher === undefined)
        throw new LinkError(origin, 'it lacks the key that is listed for it');
      return { link: new Link(socket, cipher), rttMs };
    } catch (error) {
      opening.then(hangUp, () => {});
      throw error;
    }
  });
}

function greet(
  socket: Socket,
  origin: URL,
  greeting: Bytes,
): Promise<{ welcome: Uint8Array; rttMs: number }> {
  return new Promise((resolve, reject) => {
    let sentAt = 0;
    socket.binaryType = 'arraybuffer';
    socket.onopen = () => {
      sentAt = performance.now();
      socket.send(greeting);
    };
    socket.onmessage = ({ data }) =>
      resolve({ welcome: bytesOf(data), rttMs: performance.now() - sentAt });
    socket.onclose = ({ code, reason }) => {
      if (code !== REFUSED) return reject(new LinkError(origin, 'the connection failed'));
      const why = `it refused the link, "${asciiExcerpt(reason)}"`;
      reject(new LinkError(origin, why, reason.startsWith(TOKEN_REFUSED)));
    };
  });
}

/** Text is never valid on a link, so it counts as nothing. */
export function bytesOf(data: unknown): Uint8Array {
  return typeof data === 'string' ? new Uint8Array() : new Uint8Array(data as ArrayBuffer);
}

/** In Node, at once: a polite close would wait for the other end. */
function hangUp(socket: Socket): void {
  if (socket.terminate) socket.terminate();
  else socket.close();
}
