/** The store for several hosts, on Redis or Valkey. While that is away, every call rejects. */

import { setTimeout as sleep } from 'node:timers/promises';
import { hex } from '@scure/base';
import { messageOf } from '../../../sdk-ts/errors.js';
import type { Log } from '../../common/log.js';
import { type Argument, RedisConnection, Rejection, warningAbout } from './redis-connection.js';
import { keysFor, SCRIPTS } from './redis-scripts.js';
import type { RedisAddress } from './redis-url.js';
import type { History, Inspection, Ledger, Outcome, Store } from './store.js';

interface RedisOptions extends History {
  address: RedisAddress;
  /** The same for gates that share a secret, and for no others. */
  id: string;
  log: Log;
}

type Script = keyof typeof SCRIPTS;

/** Between looks at a connection, and between attempts to make one. */
const WATCH_MS = 500;

export class RedisStore implements Store {
  readonly #options: RedisOptions;
  readonly #closing = new AbortController();
  #connection: RedisConnection | undefined;
  /** Why the connection cannot be used. */
  #failure: string | undefined = 'not connected yet';

  private constructor(options: RedisOptions) {
    this.#options = options;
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

  async record(ledger: Ledger, id: Uint8Array, limit: number, uses = 1): Promise<Outcome> {
    return (await this.#runOn('record', ledger, id, limit, uses)) as Outcome;
  }

  async tally(ledger: Ledger, id: Uint8Array, atLeast = 0): Promise<number> {
    return (await this.#runOn('tally', ledger, id, atLeast)) as number;
  }

  async read(name: string): Promise<string | undefined> {
    return ((await this.#run('read', [name])) as string | null) ?? undefined;
  }

  async inspect(): Promise<Inspection> {
    const reply = await this.#run('inspect', [+this.#options.isSecretOld]);
    const [list, forgottenUntil, upgradedAt] = reply as [string[], number, number];
    const pairs = list.flatMap((value, at) => (at % 2 === 1 ? [[list[at - 1], value]] : []));
    const values = Object.fromEntries(pairs);
    return { values, forgottenUntil, upgradedAt: upgradedAt || undefined };
  }

  async swap(
    name: string,
    expected: string | undefined,
    next: string,
    forgottenUntil?: number,
  ): Promise<boolean> {
    const values = [name, next, forgottenUntil ?? ''];
    return (await this.#run('swap', expected === undefined ? values : [...values, expected])) === 1;
  }

  async prune(now: number): Promise<void> {
    await this.#run('prune', [now]);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    this.#connection?.end(new Error('the store is closed'));
  }

  #runOn(script: Script, ledger: Ledger, id: Uint8Array, ...values: number[]): Promise<unknown> {
    const { name, expires, staysExpired, capacity } = ledger;
    const key = `uses:${expires}:${hex.encode(name)}:${+staysExpired}`;
    return this.#run(script, [Buffer.from(id), expires, capacity, ...values], key);
  }

  #run(script: Script, values: Argument[], ...keys: string[]): Promise<unknown> {
    if (this.#failure !== undefined) return Promise.reject(new Error(this.#failure));
    return this.#send(script, values, ...keys);
  }

  async #send(script: Script, values: Argument[], ...keys: string[]): Promise<unknown> {
    const connection = this.#connection;
    if (connection === undefined) throw new Error(this.#failure);
    const { state, clock } = this.#options;
    const { id, era, records } = state.contents;
    const all = keysFor(this.#options.id, keys);
    // The whole script each time: it is short, and a server may drop the ones that it has cached.
    const head = [SCRIPTS[script], all.length, ...all, connection.deadline];
    const reply = await connection.call('EVAL', ...head, id, era, records, clock(), ...values);
    const [result, newEra, newRecords = 0] = reply as [unknown, number?, number?];
    if (newEra !== undefined) state.advance(newEra, newRecords);
    return result;
  }

  async #connect(): Promise<void> {
    const connection = new RedisConnection(this.#options.address);
    this.#connection = connection;
    await connection.open();
    const warning = await warningAbout(connection);
    // It fails on a newer format.
    await this.#send('read', []);
    if (warning !== undefined) this.#say(warning.text);
    this.#failure = undefined;
  }

  async #watch(): Promise<void> {
    const { signal } = this.#closing;
    while (await sleep(WATCH_MS, true, { signal, ref: false }).catch(() => false)) {
      try {
        if (this.#failure === undefined) {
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
    const failure = messageOf(error);
    this.#connection?.end(new Error(failure));
    if (failure !== this.#failure) this.#say(`is out of reach, so tokens are refused: ${failure}`);
    this.#failure = failure;
  }

  #say(news: string): void {
    this.#options.log(`the store ${this.#options.address.name} ${news}`);
  }
}
