/** An attacker who pays for tokens, and a newcomer who has to outbid them. */

import { Pass } from '../../service-node/gate/pass.js';
import { DEFAULTS } from '../../service-node/gate/settings/schema.js';
import { SimulatedGate } from './gate.js';
import { Simulator } from './simulator.js';
import { SITES } from './sites.js';

/** Effort a second, from the `solve` benchmark: a native core, and a browser on two cores. */
export const SPEED = { native: 172, browser: 168 };
/** More than the work lane's queue holds. One request on each takes the most turns. */
const PASSES_TO_SHUT_LANE = 2500;
const RETRY_MS = 5000;
const GIVE_UP_MS = 600_000;

export class Economy {
  readonly simulator: Simulator;
  readonly gate: SimulatedGate;
  /** The attacker's tokens. */
  stock = 0;
  #passes = 0;

  constructor(seed: number, settings?: ConstructorParameters<typeof SimulatedGate>[2]) {
    this.simulator = new Simulator(seed);
    this.gate = new SimulatedGate(this.simulator, SITES.even(this.simulator), settings);
  }

  /** Buys one token at a time, which takes the most places in the queue. With `quoteAgeMs` it keeps to the cheapest quote of that long ago. */
  buyWith(cores: number, quoteAgeMs = 0): () => void {
    const { simulator } = this;
    const { market } = this.gate.policy;
    let price = market.price;
    const quotes = [price];
    simulator.repeat(
      () => 1000,
      () => {
        quotes.unshift(market.price);
        quotes.splice(1 + quoteAgeMs / 1000);
        price = Math.min(...quotes);
      },
    );
    return simulator.repeat(
      () => simulator.exponential((1000 * price) / (cores * SPEED.native)),
      () =>
        this.#buy(price, (isSold) => {
          if (isSold) this.stock += 1;
        }),
    );
  }

  /** Spends the whole stock, and floods without tokens as well, so that the gate stays engaged. */
  attack(): void {
    this.gate.traffic(500, { queueClass: 'stranger', canAnswer: true });
    this.simulator.repeat(
      () => 1000,
      () => {
        for (; this.stock > 0 && this.#passes < PASSES_TO_SHUT_LANE; this.stock--) this.#useUp();
      },
    );
  }

  /** Calls back with the seconds from arrival to the first page, or infinity. */
  arrive(done: (seconds: number) => void): void {
    const { simulator, gate } = this;
    const [arrived, price] = [simulator.now, gate.policy.market.price];
    const until = (attempt: (then: (isDone: boolean) => void) => void, next: () => void): void =>
      attempt((isDone) => {
        if (isDone) next();
        else if (simulator.now - arrived > GIVE_UP_MS) done(Infinity);
        else simulator.after(RETRY_MS, () => until(attempt, next));
      });
    const enter = (): void =>
      until(
        (then) => gate.ask({ queueClass: 'work' }, (outcome) => then(outcome === 'answered')),
        () => done((simulator.now - arrived) / 1000),
      );
    simulator.after((1000 * price) / SPEED.browser, () =>
      until((then) => this.#buy(price, then), enter),
    );
  }

  #buy(price: number, then: (isSold: boolean) => void): void {
    const { market } = this.gate.policy;
    const start = (): void => {
      market.noteSale(1, price);
      then(true);
    };
    market.sales.enter({ cost: 1, priority: price, start, turnAway: () => then(false) });
  }

  #useUp(): void {
    const { simulator, gate } = this;
    const pass = new Pass(
      'work',
      simulator.now + 1000 * DEFAULTS.passSeconds,
      DEFAULTS.passRequests,
      1,
    );
    const ask = (): void => {
      if (pass.isUsedUp || simulator.now > pass.expires) {
        this.#passes -= 1;
        return;
      }
      pass.enter(gate.policy.costIn('work'), (turn) =>
        gate.ask(pass.applicant, (outcome) => {
          turn.leave();
          simulator.after(outcome === 'answered' ? 1 : RETRY_MS, ask);
        }),
      );
    };
    this.#passes += 1;
    ask();
  }
}
