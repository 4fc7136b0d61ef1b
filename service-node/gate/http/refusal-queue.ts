import type { Socket } from 'node:net';

const PER_TURN = 4;

/**
 * Node accepts one connection in each turn of its event loop. If a flood's thousands of connections
 * were all answered in every turn, nobody new would get in. So a connection that has been refused
 * before waits in line for its next refusal, and sends nothing meanwhile.
 */
export class RefusalQueue {
  readonly #refusedBefore = new WeakSet<Socket>();
  /** At most one for each connection. */
  readonly #waiting: (() => void)[] = [];

  send(socket: Socket, refusal: () => void): void {
    if (!this.#refusedBefore.has(socket)) {
      this.#refusedBefore.add(socket);
      refusal();
    } else if (this.#waiting.push(refusal) === 1) {
      setImmediate(this.#turn);
    }
  }

  readonly #turn = (): void => {
    const due = this.#waiting.splice(0, PER_TURN);
    if (this.#waiting.length > 0) setImmediate(this.#turn);
    for (const refusal of due) refusal();
  };
}
