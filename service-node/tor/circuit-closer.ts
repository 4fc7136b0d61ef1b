/** Closes circuits through tor's control port, and stays connected across tor's restarts. */

import type { Log } from '../common/log.js';
import type { TorControl } from './control.js';
import type { ControlAddress } from './credentials.js';
import { stayConnected } from './stay-connected.js';

const MAX_PENDING = 1024;

/** No request is queued while disconnected: its number could by then be another visitor's. */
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
    const use = (control: TorControl | undefined): void => {
      this.#control = control;
      forgetCircuits();
    };
    void stayConnected({
      address: this.#address,
      signal: this.#stopping.signal,
      onConnect: (control) => {
        use(control);
        this.#log("connected to tor's control port");
        control.onEnd(() => use(undefined));
      },
      onTrouble: (trouble) => this.#log(`cannot close circuits for now: ${trouble}`),
    });
  }

  /** If tor is disconnected or slow, the circuit stays open and only the gate refuses it. */
  readonly closeCircuit = (id: number): void => {
    if (this.#control === undefined || this.#pending >= MAX_PENDING) return;
    this.#pending += 1;
    // Tor refuses if the circuit has gone already. That is not logged, since it names the circuit.
    void this.#control
      .command(`CLOSECIRCUIT ${id}`)
      .then(() => this.closed++)
      .catch(() => {})
      .finally(() => this.#pending--);
  };

  stop(): void {
    this.#stopping.abort();
  }
}
