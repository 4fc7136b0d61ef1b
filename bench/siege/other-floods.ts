/** Floods that are aimed at the gate itself, or that pay. */

import { setTimeout as sleep } from 'node:timers/promises';
import { ROUTES } from '../../sdk-ts/wire/names.js';
import { bounded, median, type Result } from '../measure.js';
import type { Flood } from './flood.js';
import { FORGERIES, forged, paid, SLOW, TOKENLESS } from './floods.js';
import { type Outcomes, servedResult, verdict } from './results.js';
import { FRONTS, Stage } from './stage.js';
import {
  ask,
  describe,
  holders,
  type Sample,
  tokenSpenders,
  type Visit,
  visitAtRate,
} from './visitors.js';

const SECONDS = { gate: 40, peer: 15, soak: 600, turn: 20 };
const VISITS_PER_SECOND = 30;
/** Memory counts as flat if the peaks of the last third are within this of those of the middle one. */
const FLAT = 1.1;

async function behindEachFront(
  prepare: (stage: Stage) => Promise<[Flood, Visit]>,
): Promise<Outcomes> {
  const outcomes: Outcomes = [];
  for (const front of FRONTS) {
    const seconds = front === 'Postern' ? SECONDS.gate : SECONDS.peer;
    const play = async (stage: Stage): Promise<Outcomes[number]> => {
      await stage.open();
      const [flood, visit] = await prepare(stage);
      return Promise.all([
        visitAtRate(VISITS_PER_SECOND, seconds, visit),
        stage.flood(flood, seconds),
      ]);
    };
    outcomes.push(await Stage.with(front, 'even', play));
  }
  return outcomes;
}

export async function* forgeries(): AsyncGenerator<Result> {
  const below = await behindEachFront(async (stage) => [
    forged(stage, FORGERIES.below),
    tokenSpenders(stage.port, stage.mint.tokens(2000)),
  ]);
  yield servedResult('Forgeries below the rate limit: token holders served', below, 0.99);

  const above = await behindEachFront(async (stage) => {
    const buy = (token: string): ReturnType<typeof ask> =>
      ask(stage.port, ROUTES.pass, { 'postern-token': token }, { method: 'POST' });
    const passes = (await Promise.all(stage.mint.tokens(20).map(buy))).map(
      ({ pass }) => pass ?? '',
    );
    return [forged(stage, FORGERIES.above), holders(stage.port, [], passes)];
  });
  yield servedResult('Forgeries above the rate limit: pass holders served', above, 0.99);
}

export async function* paidFlood(): AsyncGenerator<Result> {
  const outcomes = await behindEachFront(async (stage) => [
    await paid(stage),
    holders(stage.port, stage.mint.tokens(500, 'member')),
  ]);
  yield servedResult('10,000 work tokens: members served', outcomes, 0.999);
}

export async function* slowClients(): AsyncGenerator<Result> {
  const outcomes = await behindEachFront(async ({ port, mint }) => [
    SLOW,
    holders(port, mint.tokens(500)),
  ]);
  yield servedResult('5,000 idle and slow connections: holders served', outcomes, 0.99);
}

export async function* soak(): AsyncGenerator<Result> {
  const memory: number[] = [];
  const samples: Sample[] = [];
  const status = await Stage.with('Postern', 'even', async (stage) => {
    await stage.open();
    const members = holders(stage.port, stage.mint.tokens(2000, 'member'));
    const turns = [
      () => TOKENLESS,
      () => forged(stage, FORGERIES.below),
      () => forged(stage, FORGERIES.above),
      () => paid(stage),
      () => SLOW,
    ];
    const watch = async (): Promise<void> => {
      for (let second = 0; second < SECONDS.turn; second++) {
        memory.push(await sleep(1000).then(() => stage.gateMemory()));
      }
    };
    while (memory.length < SECONDS.soak) {
      for (const turn of turns) {
        const flooding = stage.flood(await turn(), SECONDS.turn);
        const visits = visitAtRate(VISITS_PER_SECOND, SECONDS.turn, members);
        await Promise.all([flooding, watch()]);
        samples.push(...(await visits));
      }
    }
    return stage.gate?.stop();
  });

  const thirds = [0, 1, 2].map((it) =>
    memory.slice((it * memory.length) / 3, ((it + 1) * memory.length) / 3),
  );
  const peaks = thirds.map((third) => Math.max(...third));
  const [, middle = 0, last = 0] = peaks;
  const listed = (values: number[]): string => values.map((it) => it.toFixed(0)).join(', ');
  yield bounded('All in turn for 10 minutes: peak memory', Math.max(...peaks), 300, 'MB');
  yield {
    ...verdict(
      'All in turn: peaks of each third',
      `${listed(peaks)} MB`,
      'flat',
      last <= FLAT * middle,
    ),
    outcome: `medians ${listed(thirds.map(median))} MB`,
  };
  yield verdict('All in turn: members served', describe(samples), 'no crash', status === 0);
}
