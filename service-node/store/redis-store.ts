/** The store for several hosts, on Redis or Valkey. While that is away, every call rejects. */

import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../sdk-ts/errors.js';
import type { Log } from '../log.js';
import { type Argument, RedisConnection, Rejection } from './redis-connection.js';
import { SCRIPTS } from './redis-scripts.js';
import { warningAbout } from './redis-settings.js';
import type { RedisAddress } from './redis-url.js';
import type { Ledger, Outcome, Store } from './store.js';

interface RedisOptions {
  address: RedisAddress;
  /** The same for gates that share a secret, and for no others. */
  id: string;
  isSecretOld: boolean;
  log: Log;
}

/** Between looks at a connection, and between attempts to make one. */
const WATCH_MS = 500;

export class RedisStore implements Store {
  readonly #options: RedisOptions;
  readonly #prefix: string;
  readonly #closing = new AbortController();
  #connection: RedisConnection | undefined;
  /** Why the connection cannot be used. */
  #trouble: string | undefined = 'not connected yet';
  #mayHaveRecords: boolean;

  private constructor(options: RedisOptions) {
    this.#options = options;
    this.#prefix = `postern:{${options.id}}:`;
    this.#mayHaveRecords = options.isSecretOld;
  }

  /** Rejects if the server refuses us. One that is only out of reach is waited for. */
  static async open(options: RedisOptions): Promise<RedisStore> {
    const store = new RedisStore(options);
    try {
      await store.#connect();
    } catch (error) {
      if (error instanceof Rejection) {
        await store.close();
        throw error;
      }
      store.#lose(error);
    }
    void store.#watch();
    return store;
  }

  async record(ledger: Ledger, id: Uint8Array, limit: number): Promise<Outcome> {
    const { name, expires, staysExpired, capacity } = ledger;
    const key = `uses:${expires}:${Buffer.from(name).toString('hex')}:${+staysExpired}`;
    return (await this.#run('record', [Buffer.from(id), expires, capacity, limit], key)) as Outcome;
  }

  async read(name: string): Promise<string | undefined> {
    return ((await this.#run('read', [name])) as string | null) ?? undefined;
  }

  async swap(name: string, expected: string | undefined, next: string): Promise<boolean> {
    const values = expected === undefined ? [name, next] : [name, next, expected];
    return (await this.#run('swap', values)) === 1;
  }

  async prune(now: number): Promise<void> {
    await this.#run('prune', [now]);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#connection?.end(new Error('the store is closed'));
  }

  #run(script: keyof typeof SCRIPTS, values: Argument[], ...keys: string[]): Promise<unknown> {
    const connection = this.#connection;
    if (connection === undefined || (this.#trouble !== undefined && script !== 'open')) {
      return Promise.reject(new Error(this.#trouble));
    }
    const all = ['meta', 'ledgers', 'values', ...keys].map((key) => this.#prefix + key);
    // The whole script each time: it is short, and a server may drop the ones that it has cached.
    const head = [SCRIPTS[script], all.length, ...all, connection.deadline];
    return connection.call('EVAL', ...head, ...values);
  }

  async #connect(): Promise<void> {
    const connection = new RedisConnection(this.#options.address);
    this.#connection = connection;
    await connection.open();
    const warning = await warningAbout(connection);
    const isNew = (await this.#run('open', [])) === 1;
    if (warning !== undefined) this.#say(warning);
    if (isNew && this.#mayHaveRecords) {
      this.#say('has no records for this secret: any token spent before will work once more');
    }
    this.#mayHaveRecords = true;
    this.#trouble = undefined;
  }

  async #watch(): Promise<void> {
    const { signal } = this.#closing;
    while (await sleep(WATCH_MS, true, { signal, ref: false }).catch(() => false)) {
      try {
        if (this.#trouble === undefined) {
          await this.#connection?.readClock();
        } else {
          await this.#connect();
          this.#say('answers again');
        }
      } catch (error) {
        if (!signal.aborted) this.#lose(error);
      }
    }
  }

  #lose(error: unknown): void {
    const trouble = messageOf(error);
    this.#connection?.end(new Error(trouble));
    if (trouble !== this.#trouble) this.#say(`is out of reach, so tokens are refused: ${trouble}`);
    this.#trouble = trouble;
  }

  #say(news: string): void {
    this.#options.log(`the store ${this.#options.address.name} ${news}`);
  }
}
