import { setTimeout as sleep } from 'node:timers/promises';
import type { Load } from '../attack.js';
import { AS, type Circuit } from '../circuit.js';
import { needIn, pathFor } from '../requests.js';

const RETRY_MS = 1000;

/**
 * Earns tokens at a steady rate and spends each at once: on a pass that has been challenged, until it
 * lacks nothing, or else on a new pass. Each pass that is paid up keeps a request open.
 */
export function bidder(tokensPerSecond: number): Load {
  return (attack) => {
    const lacking: Circuit[] = [];
    let asked = 0;

    async function keepBusy(circuit: Circuit): Promise<void> {
      while (!attack.isOver) {
        const asking = circuit.ask(pathFor(asked++), AS.navigation);
        if (await attack.count(asking.then(({ trouble }) => !trouble))) continue;
        if ((await asking).status === 401) return void lacking.push(circuit);
        await sleep(RETRY_MS);
      }
    }

    attack.atRate(tokensPerSecond, Infinity, async () => {
      const circuit = lacking.shift() ?? attack.newCircuit();
      const { trouble, headers } = await circuit.pay(attack.mint?.tokens(1)[0] ?? '');
      if (trouble || needIn(headers)) lacking.unshift(circuit);
      else void keepBusy(circuit);
      return !trouble;
    });
  };
}
