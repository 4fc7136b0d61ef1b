/** One row of the simulated economy, against the real gate: an attacker with ten native cores. */

import { EFFORT_PER_SECOND } from '../../../service-node/gate/solver-speeds.js';
import { bounded, quantile, type Result } from '../../measure.js';
import { Attack } from '../attack.js';
import { watchProcessors } from '../busy.js';
import { AS, Circuit } from '../circuit.js';
import { holder, newcomer } from '../guests.js';
import { type Mint, purseOf } from '../mint.js';
import { pathFor } from '../requests.js';
import { loopback, type Road } from '../roads.js';
import { Stage } from '../stage.js';
import { describeViews, pageWithFiles, spread, view } from '../views.js';
import { describe, isServed, type Sample, visitAtRate } from '../visitors.js';
import { bidder } from './bidder.js';

/** Ten cores, at the lowest price. */
const TOKENS_PER_SECOND = (10 * EFFORT_PER_SECOND.attackerCore) / 200;
const FLOOD = { kind: 'tokenless', perSecond: 500, namesCircuits: true } as const;
/** Newcomers come between `settled` and `lastArrival`. The attack outlasts their patience. */
const SECONDS = { calm: 30, settled: 60, lastArrival: 150, patience: 30 };
const ATTACK_SECONDS = SECONDS.lastArrival + SECONDS.patience;
const NEWCOMERS = 90;
const MEMBERS = { count: 20, perSecond: 10 };
const PAGE = pageWithFiles('/', 9);

export async function* economy(): AsyncGenerator<Result> {
  const processors = watchProcessors('Economy');
  yield* await Stage.with('Postern', 'even', play);
  yield processors();
}

async function play(stage: Stage): Promise<Result[]> {
  await stage.open({ flags: ['--proxy-protocol'] });
  const { mint } = stage;
  const road = loopback(stage.port, true);
  const calm = await members(road, mint, SECONDS.calm);

  const settledAt = performance.now() + 1000 * SECONDS.settled;
  const arrive = (): ReturnType<typeof view> =>
    view(road, (circuit) => newcomer(circuit, purseOf(mint, Infinity)), PAGE, SECONDS.patience);
  const [[views, besieged, floodRate], bids] = await Attack.during(
    { road, mint, load: bidder(TOKENS_PER_SECOND) },
    () =>
      Promise.all([
        spread(NEWCOMERS, [SECONDS.settled, SECONDS.lastArrival], arrive),
        members(road, mint, ATTACK_SECONDS),
        stage.flood(FLOOD, ATTACK_SECONDS),
      ]),
  );

  const waits = views.map(({ trouble, seconds }) => (trouble ? Infinity : seconds));
  const name = 'Economy, 10 cores';
  return [
    {
      ...bounded(`${name}: newcomers' median`, quantile(waits, 0.5), 5, 's'),
      outcome: describeViews([['whole pages', views]]),
    },
    {
      ...bounded(`${name}: newcomers' p95`, quantile(waits, 0.95), 20, 's'),
      outcome: `${bids}; flood of ${floodRate} a second`,
    },
    {
      ...bounded(`${name}: members' p99 against calm`, p99(besieged) / p99(calm), 3, 'times'),
      peer: `calm: ${describe(calm)}`,
      outcome: `${describe(besieged)}; once settled: ${describe(besieged.filter(({ at }) => at >= settledAt))}`,
    },
  ];
}

async function members(road: Road, mint: Mint, seconds: number): Promise<Sample[]> {
  const circuits = Array.from({ length: MEMBERS.count }, () => new Circuit(road));
  const guests = circuits.map((circuit) => holder(circuit, purseOf(mint, 100, 'member')));
  const leave = (): void => {
    for (const circuit of circuits) circuit.close();
  };
  const timer = setTimeout(leave, 1000 * (seconds + 10));
  const samples = await visitAtRate(MEMBERS.perSecond, seconds, async (number) => {
    const reply = await guests[number % MEMBERS.count]?.(pathFor(number), AS.navigation);
    return { status: reply?.status ?? 0, pass: undefined };
  });
  clearTimeout(timer);
  leave();
  return samples;
}

/** A request that was not served counts as endless. */
function p99(samples: Sample[]): number {
  return quantile(
    samples.map((it) => (isServed(it) ? it.milliseconds : Infinity)),
    0.99,
  );
}
