/** Closes circuits through tor's control port, and stays connected across tor's restarts. */

import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../sdk-ts/errors.js';
import type { Log } from '../log.js';
import { type ControlAddress, TorControl } from './control.js';

const MAX_PENDING = 1024;
const RETRY_MS = { first: 250, most: 5000 };

/** Nothing waits for a connection: by then the number could be an innocent visitor's. */
export class CircuitCloser {
  /** How many tor has confirmed. */
  closed = 0;
  readonly #address: ControlAddress;
  readonly #log: Log;
  readonly #stopping = new AbortController();
  #control: TorControl | undefined;
  #pending = 0;

  constructor(address: ControlAddress, log: Log) {
    this.#address = address;
    this.#log = log;
  }

  /**
   * Calls `forgetCircuits` whenever the connection is made or lost. Tor counts from one again when
   * it restarts, so numbers from before then must not be given to `closeCircuit`.
   */
  start(forgetCircuits: () => void): void {
    void this.#stayConnected(forgetCircuits);
  }

  /** When tor is away or behind, the circuit stays open, and the gate alone turns it away. */
  readonly closeCircuit = (id: number): void => {
    if (this.#control === undefined || this.#pending >= MAX_PENDING) return;
    this.#pending += 1;
    // Tor refuses a circuit that has gone already, in words that name it. A lost port is logged below.
    void this.#control
      .command(`CLOSECIRCUIT ${id}`)
      .then(() => this.closed++)
      .catch(() => {})
      .finally(() => this.#pending--);
  };

  stop(): void {
    this.#stopping.abort();
  }

  async #stayConnected(forgetCircuits: () => void): Promise<void> {
    const { signal } = this.#stopping;
    let retryMs = RETRY_MS.first;
    let lastTrouble = '';
    while (!signal.aborted) {
      let trouble: string;
      try {
        this.#control = await TorControl.connect({ address: this.#address, signal });
        forgetCircuits();
        this.#log("connected to tor's control port");
        [retryMs, lastTrouble] = [RETRY_MS.first, ''];
        trouble = messageOf(await this.#control.closed);
        this.#control = undefined;
        forgetCircuits();
      } catch (error) {
        trouble = messageOf(error);
      }
      if (signal.aborted) return;
      if (trouble !== lastTrouble) this.#log(`cannot close circuits for now: ${trouble}`);
      lastTrouble = trouble;
      await sleep(retryMs, undefined, { signal }).catch(() => {});
      retryMs = Math.min(2 * retryMs, RETRY_MS.most);
    }
  }
}
