/** A calm day, and floods without tokens. */

import { execFile } from 'node:child_process';
import { mkdir, writeFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { MAIN } from '../../e2e/support/command.js';
import { bounded, type Result } from '../measure.js';
import { TOKENLESS } from './floods.js';
import { plot, type Timeline } from './plot.js';
import { servedResult, verdict } from './results.js';
import type { SiteKind } from './site.js';
import { FRONTS, type Front, Stage } from './stage.js';
import { holders, latency, onlooker, type Sample, visitAtRate } from './visitors.js';

const SECONDS = { calm: 20, warmUp: 100, before: 5, flood: 40, after: 15, release: 90 };
const HOLDERS_PER_SECOND = 30;
const PLOT = new URL('../../../test-results/siege.svg', import.meta.url);

/** Half of the capacity, shared between the front and a direct connection, so both meet one queue. */
async function addedAtMedian({ port, sitePort }: Stage): Promise<number> {
  const [through = [], direct = []] = await Promise.all(
    [port, sitePort].map((it) => visitAtRate(25, SECONDS.calm, holders(it, []))),
  );
  return latency(through, 0.5) - latency(direct, 0.5);
}

export async function* calm(): AsyncGenerator<Result> {
  const nginx = await Stage.with('nginx', 'even', (it) => it.open().then(() => addedAtMedian(it)));
  const peer = `nginx ${nginx.toFixed(2)} ms`;
  const [cold, even, warm] = await Stage.with('Postern', 'even', async (stage) => {
    await stage.open();
    return [
      await addedAtMedian(stage),
      await visitAtRate(50, SECONDS.warmUp, holders(stage.port, [])),
      await addedAtMedian(stage),
    ] as const;
  });
  yield {
    name: 'Calm: added at the median, just started',
    ours: `${cold.toFixed(2)} ms`,
    peer,
    outcome: '',
  };
  yield { ...bounded('Calm: added at the median, two minutes on', warm, 1, 'ms', 2), peer };

  const mixed = await Stage.with('Postern', 'mixed', async (stage) => {
    await stage.open();
    return visitAtRate(50, SECONDS.calm, holders(stage.port, []));
  });
  const samples = [...even, ...mixed];
  const asked = samples.filter(({ status, pass }) => status !== 200 || pass).length;
  yield verdict(
    'Calm: challenges and cookies',
    `${asked} in ${samples.length}`,
    'none',
    asked === 0,
  );
}

export async function* flood(): AsyncGenerator<Result> {
  const timelines = yield* floodOn('even', 'Flood');
  await mkdir(new URL('.', PLOT), { recursive: true });
  await writeFile(PLOT, plot(timelines, [SECONDS.before, SECONDS.before + SECONDS.flood]));
}

export async function* floodAtStart(): AsyncGenerator<Result> {
  yield* floodOn('mixed', 'Flood at start, mixed site');
}

async function* floodOn(kind: SiteKind, name: string): AsyncGenerator<Result, Timeline[]> {
  const usual = await Stage.with('no gate', kind, ({ port }) =>
    visitAtRate(50, SECONDS.calm, holders(port, [])),
  );
  const runs: Run[] = [];
  for (const front of FRONTS)
    runs.push(await Stage.with(front, kind, (it) => run(it, front, kind)));
  const [{ during, engagedAfter, releasedAfter, newcomer }] = runs as [Run];

  const ratio = latency(during, 0.99) / latency(usual, 0.99);
  yield servedResult(
    `${name}: holders served`,
    runs.map((it) => [it.during, it.rate]),
    0.999,
  );
  yield {
    ...bounded(`${name}: holders' p99 against a calm day's`, ratio, 3, 'times'),
    peer: `calm p99 ${latency(usual, 0.99).toFixed(0)} ms`,
  };
  yield bounded(`${name}: engages after`, engagedAfter, 3, 's');
  yield bounded(`${name}: lets go after`, releasedAfter, 60, 's');
  const outcome = newcomer === undefined ? 'shut out' : `in after ${newcomer.toFixed(1)} s`;
  yield verdict(`${name}: a newcomer who solves`, outcome, 'gets in', newcomer !== undefined);
  return runs;
}

interface Run extends Timeline {
  during: Sample[];
  rate: number;
  engagedAfter: number;
  releasedAfter: number;
  newcomer: number | undefined;
}

async function run(stage: Stage, front: Front, kind: SiteKind): Promise<Run> {
  const tokens = stage.mint.tokens(500);
  const lead = kind === 'even' ? SECONDS.before : 0;
  // On the mixed site the flood comes first, so that the gate never sees a calm moment.
  const early = lead === 0 ? stage.flood(TOKENLESS, SECONDS.flood + 2) : undefined;
  if (early) await sleep(1000);
  await stage.open();

  const began = performance.now();
  const visits = visitAtRate(
    HOLDERS_PER_SECOND,
    lead + SECONDS.flood + SECONDS.after,
    holders(stage.port, tokens),
  );
  await sleep(lead * 1000);
  const [floodBegan, flooding] = [
    performance.now(),
    early ?? stage.flood(TOKENLESS, SECONDS.flood),
  ];
  const isGate = front === 'Postern';
  const engagedAfter = isGate ? await secondsUntil(stage, 401, SECONDS.flood) : Number.NaN;
  const newcomer = isGate ? await solveAndEnter(stage.port) : undefined;
  const rate = await flooding;
  const floodEnded = performance.now();
  const releasedAfter = isGate ? await secondsUntil(stage, 200, SECONDS.release) : Number.NaN;

  const samples = await visits;
  const during = samples.filter(({ at }) => at >= floodBegan && at < floodEnded);
  return { front, began, samples, during, rate, engagedAfter, releasedAfter, newcomer };
}

async function secondsUntil({ port }: Stage, status: number, most: number): Promise<number> {
  const [began, look] = [performance.now(), onlooker(port)];
  const elapsed = (): number => (performance.now() - began) / 1000;
  while (elapsed() < most) {
    if ((await look(0)).status === status) return elapsed();
    await sleep(100);
  }
  return Infinity;
}

/** The seconds that `postern fetch` takes. It has no token, and is never left to queue. */
async function solveAndEnter(port: number): Promise<number | undefined> {
  await sleep(10_000);
  const began = performance.now();
  // In life the solver has a computer of its own, so here it gets only what the others leave.
  const command = ['-n', '19', process.execPath, MAIN, 'fetch', `127.0.0.1:${port}/file/1`];
  const reply = await promisify(execFile)('nice', command, { timeout: 25_000 }).catch(() => {});
  return reply?.stdout.startsWith('page') ? (performance.now() - began) / 1000 : undefined;
}
