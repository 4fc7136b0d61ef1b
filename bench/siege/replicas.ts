/** Two gates on one Redis, through the death of a gate and then of Redis. */

import { Agent } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { freePort, startRedis } from '../../e2e/support/redis.js';
import { ROUTES } from '../../sdk-ts/wire/names.js';
import type { Result } from '../measure.js';
import { openMint } from './mint.js';
import { verdict } from './results.js';
import { Stage } from './stage.js';
import { ask } from './visitors.js';

const TOKENS = 6000;
const AT_ONCE = 16;

export async function* replicas(): AsyncGenerator<Result> {
  const admissions = await Stage.with('no gate', 'even', race);
  const count = (times: number): number =>
    admissions.filter((it) => Math.min(it, 2) === times).length;
  yield {
    ...verdict(
      'Two gates on Redis, a gate and Redis killed: tokens admitted twice',
      `${count(2)} of ${TOKENS}`,
      'none',
      // Refusing everything would admit nothing twice too.
      count(2) === 0 && count(1) >= 0.98 * TOKENS,
    ),
    outcome: `${count(0)} lost in the crashes`,
  };
}

/** How often each token bought a pass. */
async function race(stage: Stage): Promise<number[]> {
  const [redis, ports] = [await startRedis(), [await freePort(), await freePort()]];
  const tokens = (await openMint(stage.folder, undefined, redis.url)).tokens(TOKENS);
  const admissions = tokens.map(() => 0);
  const start = (port = 0): ReturnType<Stage['startGate']> =>
    stage.startGate(port, '--store', redis.url);
  const gates = [await start(ports[0]), await start(ports[1])];

  const crashes = new Map<number, () => Promise<void>>()
    .set(TOKENS / 3, async () => {
      if (gates[0]?.pid) process.kill(gates[0].pid, 'SIGKILL');
      await sleep(200);
      gates[0] = await start(ports[0]);
    })
    .set((2 * TOKENS) / 3, () =>
      redis
        .kill()
        .then(() => sleep(200))
        .then(redis.restart),
    );

  async function presentAll(): Promise<void> {
    const queue = tokens.entries();
    const present = async (): Promise<void> => {
      const options = { agent: new Agent({ keepAlive: true }), method: 'POST' };
      for (const [number, token] of queue) {
        const spend = (port: number): ReturnType<typeof ask> =>
          ask(port, ROUTES.pass, { 'postern-token': token }, options);
        const answers = Promise.all(ports.map(spend));
        const crash = crashes.get(number);
        crashes.delete(number);
        await crash?.();
        const passes = (await answers).filter(({ pass }) => pass).length;
        admissions[number] = (admissions[number] ?? 0) + passes;
        // Otherwise the rest would be used up while Redis is down.
        if (passes === 0 && (await answers).some(({ status }) => status === 503)) await sleep(100);
      }
      options.agent.destroy();
    };
    await Promise.all(Array.from({ length: AT_ONCE }, present));
  }

  try {
    await presentAll();
    await sleep(3000);
    await presentAll();
    return admissions;
  } finally {
    await Promise.all(gates.map((gate) => gate.stop()));
    await redis.close();
  }
}
