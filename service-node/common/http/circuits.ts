/** What each Tor circuit is allowed. Without a PROXY line, a connection counts as a circuit. */

import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { TokenBucket } from '../token-bucket.js';

/** Tor Browser opens six for each host name, and one for each WebSocket. */
const MAX_CONNECTIONS = 128;
/** Stale tokens and used work happen to honest clients, but not often. */
const MAX_STRIKES = 16;
const MAX_NAMES = 2;
/** Answers by the gate itself. A page may have hundreds of images that are all refused. */
const ALLOWANCE = { burst: 1000, perSecond: 20 };
/** Not for long, since a tor that restarts uses the same numbers again. */
const REMEMBER_MS = 60_000;
const MAX_REMEMBERED = 20_000;
/** For the last response to get through Tor. */
const RETIRE_MS = 2000;

const circuits = new WeakMap<Socket, Circuit>();

class Circuit {
  readonly sockets = new Set<Socket>();
  isClosed = false;
  /** Tor's name for the introduction that led to it, if a token was spent on that. */
  introduction: string | undefined;
  /** Its introduction's pass has run out, and only a new circuit brings a new token. */
  isRetired = false;
  /** Undefined for a bare connection. */
  readonly #closeInTor: (() => void) | undefined;
  #strikes = 0;
  #names: string[] = [];
  readonly #allowance = new TokenBucket(ALLOWANCE, 0);

  constructor(closeInTor?: () => void) {
    this.#closeInTor = closeInTor;
  }

  /** Counts one offence. Returns whether the circuit is now over its limit. */
  strike(): boolean {
    return ++this.#strikes > MAX_STRIKES;
  }

  /** The same for an answer by the gate. A bare connection is exempt, since it would only reconnect. */
  countAnswer(now: number, count = 1): boolean {
    this.#allowance.refill(now);
    this.#allowance.balance -= count;
    return this.#allowance.balance < 0 && this.#closeInTor !== undefined;
  }

  /** A circuit leads to one service, so it needs few names, and each new one costs the gate its keys. */
  mayName(site: string): boolean {
    if (this.#closeInTor === undefined || this.#names.includes(site)) return true;
    return this.#names.length < MAX_NAMES && this.#names.push(site) > 0;
  }

  closeIfIdle(): void {
    if (!this.isRetired || this.sockets.size > 0) return;
    this.isRetired = false;
    this.#closeInTor?.();
  }

  /** Ends the other connections at once, since a client that never reads could delay the close. */
  close(lastResponse: ServerResponse): void {
    if (this.isClosed) return;
    this.isClosed = true;
    for (const socket of this.sockets) if (socket !== lastResponse.socket) socket.destroy();
    this.#closeInTor?.();
  }
}

export function circuitOf(socket: Socket): Circuit {
  let circuit = circuits.get(socket);
  if (circuit === undefined) {
    circuit = new Circuit();
    circuits.set(socket, circuit);
  }
  return circuit;
}

/** One tor's circuits, on whichever port they come. */
export class TorCircuits {
  /** Asks tor to close a circuit. */
  closeInTor: ((id: number) => void) | undefined;
  current = this.#fresh();

  constructor(closeInTor?: (id: number) => void) {
    this.closeInTor = closeInTor;
  }

  /** Tor may have restarted: no number seen so far is held against a visitor or closed. */
  forget(): void {
    this.current = this.#fresh();
  }

  #fresh(): Circuits {
    const these: Circuits = new Circuits((id) => these === this.current && this.closeInTor?.(id));
    return these;
  }
}

/** Those of one run of tor, which counts them from one. The numbers never leave this class. */
export class Circuits {
  readonly #open = new Map<number, Circuit>();
  /** Those with no connection, longest idle first. Otherwise reconnecting would clear the record. */
  readonly #idle = new Map<number, { circuit: Circuit; since: number }>();
  readonly #closeInTor: (id: number) => void;

  constructor(closeInTor: (id: number) => void = () => {}) {
    this.#closeInTor = closeInTor;
  }

  /** Returns whether the circuit may have this connection. */
  add(id: number, socket: Socket, introduction?: string): boolean {
    this.#forgetIdle();
    const circuit =
      this.#open.get(id) ?? this.#idle.get(id)?.circuit ?? new Circuit(() => this.#closeInTor(id));
    if (circuit.isClosed || circuit.sockets.size >= MAX_CONNECTIONS) return false;
    this.#idle.delete(id);
    this.#open.set(id, circuit);
    circuit.sockets.add(socket);
    circuit.introduction = introduction;
    // After a restart, tor may have given the number to another circuit.
    circuit.isRetired &&= introduction !== undefined;
    circuits.set(socket, circuit);
    socket.once('close', () => {
      circuit.sockets.delete(socket);
      if (circuit.sockets.size > 0) return;
      this.#open.delete(id);
      this.#idle.set(id, { circuit, since: performance.now() });
      if (circuit.isRetired) setTimeout(() => circuit.closeIfIdle(), RETIRE_MS).unref();
    });
    return true;
  }

  #forgetIdle(): void {
    for (const [id, { since }] of this.#idle) {
      if (this.#idle.size < MAX_REMEMBERED && performance.now() - since < REMEMBER_MS) break;
      this.#idle.delete(id);
    }
  }
}
