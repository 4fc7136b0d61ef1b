/** One connection to Redis. It ends at the first sign of trouble, and keeps nothing to send again. */

import { isIP } from 'node:net';
import { Valkey } from 'iovalkey';
import { messageOf } from '../../../sdk-ts/errors.js';
import type { RedisAddress } from './redis-url.js';

export type Argument = string | number | Buffer;

/** The server is there and says no, so waiting will not help. */
export class Rejection extends Error {
  /** The reply's first word, which is the error's kind in the Redis protocol. */
  readonly code: string;

  constructor(code: string, message: string) {
    super(message);
    this.code = code;
  }
}

const TIMEOUT_MS = 2000;
const MAX_PENDING = 4096;
/** The server is starting, busy or no longer the primary. */
const TRANSIENT_CODES = ['LOADING', 'BUSY', 'MASTERDOWN', 'READONLY'];

/** With any other value, Redis can forget a token that it has reported as spent. */
const REQUIRED = {
  appendonly: 'yes',
  appendfsync: 'always',
  'no-appendfsync-on-rewrite': 'no',
  'maxmemory-policy': 'noeviction',
};
const UNSAFE = 'can forget spent tokens, and the gate must then void all tokens';

export class RedisConnection {
  readonly #address: RedisAddress;
  readonly #client: Valkey;
  #pending = 0;
  #failure: Error | undefined;
  /** Add it to `performance.now()` for the server's time. It errs on the early side. */
  #clockOffset = 0;

  constructor(address: RedisAddress) {
    const { socket, usesTls } = address;
    const isNamed = 'host' in socket && isIP(socket.host) === 0;
    this.#address = address;
    this.#client = new Valkey({
      ...socket,
      // The library would look a name up for IPv4 only.
      family: 0,
      ...(usesTls && { tls: isNamed ? { servername: socket.host } : {} }),
      lazyConnect: true,
      enableReadyCheck: false,
      enableOfflineQueue: false,
      retryStrategy: () => null,
      disconnectTimeout: 0,
    });
    this.#client.on('error', (error: Error) => this.end(this.#restate(error)));
    this.#client.on('close', () => this.end(new Error('the connection was closed')));
  }

  /** When a command that is sent now will be given up, in milliseconds by the server's clock. */
  get deadline(): number {
    return Math.floor(performance.now() + this.#clockOffset + TIMEOUT_MS);
  }

  async open(): Promise<void> {
    const { user, password, database } = this.#address;
    await this.#awaiting(() => this.#client.connect());
    const credentials = user !== '' ? [user, password] : password !== '' ? [password] : [];
    try {
      if (credentials.length > 0) await this.call('AUTH', ...credentials);
      if (database !== 0) await this.call('SELECT', database);
      await this.readClock();
    } catch (error) {
      if (!(error instanceof Rejection) || error.code !== 'ERR') throw error;
      // A full server sends a plain ERR and hangs up. One that refuses a command goes on answering.
      await this.call('PING').catch(() => {});
      if (this.#failure === undefined) throw error;
      throw new Error(credentials.length > 0 ? 'it hung up, as a full server does' : error.message);
    }
  }

  async readClock(): Promise<void> {
    const [seconds, microseconds] = (await this.#awaiting(() => this.#client.time())) as string[];
    this.#clockOffset = Number(seconds) * 1000 + Number(microseconds) / 1000 - performance.now();
  }

  call(command: string, ...values: Argument[]): Promise<unknown> {
    if (this.#pending >= MAX_PENDING) return Promise.reject(new Error('it is too far behind'));
    return this.#awaiting(() => this.#client.call(command, values));
  }

  /**
   * Later commands reject with `reason`. Each that is pending keeps its own deadline, since until
   * then the server may still carry it out.
   */
  end(reason: Error): Error {
    this.#failure ??= reason;
    if (this.#pending === 0 && this.#client.status !== 'end') this.#client.disconnect();
    return this.#failure;
  }

  async #awaiting(send: () => Promise<unknown>): Promise<unknown> {
    if (this.#failure) throw this.#failure;
    let timer: NodeJS.Timeout | undefined;
    this.#pending += 1;
    try {
      return await new Promise((resolve, reject) => {
        const giveUp = (): void => reject(new Error(`no answer in ${TIMEOUT_MS / 1000} seconds`));
        // After a pause in this process, the answer may be there and still unread.
        timer = setTimeout(() => setImmediate(giveUp), TIMEOUT_MS);
        send().then(resolve, (error: Error) => reject(this.#restate(error)));
      });
    } catch (error) {
      throw error instanceof Rejection ? error : this.end(error as Error);
    } finally {
      clearTimeout(timer);
      this.#pending -= 1;
      if (this.#failure) this.end(this.#failure);
    }
  }

  /** The library's errors carry their command, and a server may quote it: either could be AUTH. */
  #restate(error: Error & { code?: string; command?: { name: string } }): Error {
    const message = messageOf(error) || (error.code ?? 'the connection failed');
    const [code = ''] = message.split(' ', 1);
    if (error.name !== 'ReplyError' || TRANSIENT_CODES.includes(code)) return new Error(message);
    const isAuth = error.command?.name.toUpperCase() === 'AUTH';
    return new Rejection(code, isAuth ? 'it does not accept that user and password' : message);
  }
}

/** A warning for the operator, unless the server's settings are known to be safe. */
export async function warningAbout(
  connection: RedisConnection,
): Promise<{ text: string; isUnsafe: boolean } | undefined> {
  const [wrong, unread]: [string[], string[]] = [[], []];
  for (const [name, wanted] of Object.entries(REQUIRED)) {
    const reply = await connection.call('CONFIG', 'GET', name).catch((error: unknown) => {
      if (error instanceof Rejection) return [];
      throw error;
    });
    const [, value] = reply as (string | undefined)[];
    if (value !== wanted) (value === undefined ? unread : wrong).push(`"${name} ${wanted}"`);
  }
  if (wrong.length > 0) return { text: `${UNSAFE}: set ${wrong.join(', ')}`, isUnsafe: true };
  const text = `does not show its settings: see that it has ${unread.join(', ')}`;
  return unread.length > 0 ? { text, isUnsafe: false } : undefined;
}
