/** A load that runs in this process, on circuits of its own, until it is ended. */

import { setTimeout as sleep } from 'node:timers/promises';
import { Circuit } from './circuit.js';
import type { Mint } from './mint.js';
import type { Road } from './roads.js';

export type Load = (attack: Attack) => void | Promise<void>;

/** One try. Resolves to whether it got what it asked for. */
type Try = (number: number) => Promise<boolean>;

const RETRY_MS = 1000;
const RAMP = { stepMs: 100, mostMs: 10_000 };

export class Attack {
  /** Undefined where there is no gate to pay. */
  readonly mint: Mint | undefined;
  isOver = false;
  readonly #road: Road;
  readonly #circuits: Circuit[] = [];
  readonly #began = performance.now();
  #tries = 0;
  #successes = 0;

  /** Runs `load` for as long as `meanwhile` takes. Also says what the load did. */
  static async during<Value>(
    { road, mint, load }: { road: Road; mint: Mint | undefined; load: Load },
    meanwhile: () => Promise<Value>,
  ): Promise<[Value, string]> {
    const attack = new Attack(road, mint);
    try {
      const [value] = await Promise.all([meanwhile(), load(attack)]);
      return [value, `the load sent ${attack.#tries}, and ${attack.#successes} were answered well`];
    } finally {
      attack.isOver = true;
      for (const circuit of attack.#circuits) circuit.close();
    }
  }

  private constructor(road: Road, mint: Mint | undefined) {
    this.#road = road;
    this.mint = mint;
  }

  get seconds(): number {
    return (performance.now() - this.#began) / 1000;
  }

  newCircuit(): Circuit {
    const circuit = new Circuit(this.#road);
    this.#circuits.push(circuit);
    if (this.isOver) circuit.close();
    return circuit;
  }

  /** Deals numbers out among `count` circuits. */
  circuits(count: number): (number: number) => Circuit {
    const made: Circuit[] = [];
    return (number) => (made[number % count] ??= this.newCircuit());
  }

  /** Keeps `count` tries going. One that fails is repeated at most once a second. */
  keepOpen(count: number, one: Try): void {
    const repeat = async (number: number): Promise<void> => {
      await sleep(number * Math.min(RAMP.stepMs, RAMP.mostMs / count));
      while (!this.isOver) {
        const retryAt = performance.now() + RETRY_MS;
        if (!(await this.count(one(number)))) await sleep(Math.max(0, retryAt - performance.now()));
      }
    };
    for (let number = 0; number < count; number++) void repeat(number);
  }

  /** Keeps the pace whatever the answers are, unless `mostOpen` are waiting for one. */
  atRate(perSecond: number, mostOpen: number, one: Try): void {
    const from = this.seconds;
    let [due, open] = [0, 0];
    const timer = setInterval(() => {
      if (this.isOver) return clearInterval(timer);
      for (; due < (this.seconds - from) * perSecond; due++) {
        if (open >= mostOpen) continue;
        open += 1;
        void this.count(one(due)).then(() => open--);
      }
    }, 10);
  }

  async count(outcome: Promise<boolean>): Promise<boolean> {
    this.#tries += 1;
    const isSuccess = await outcome;
    if (isSuccess) this.#successes += 1;
    return isSuccess;
  }
}
