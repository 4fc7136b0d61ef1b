/** Cheap loads against a site with few workers, behind the gate and behind nginx. */

import pLimit from 'p-limit';
import type { Result } from '../../measure.js';
import { Attack } from '../attack.js';
import { watchProcessors } from '../busy.js';
import { chosen } from '../choice.js';
import type { Circuit } from '../circuit.js';
import { allFinished } from '../finish.js';
import { type Guest, holder, newcomer, waiter } from '../guests.js';
import { forkSite } from '../listener.js';
import { purseOf } from '../mint.js';
import { loopback } from '../roads.js';
import { type Front, Stage } from '../stage.js';
import { describeViews, pageWithFiles, spread, type Tally, view, wholeShare } from '../views.js';
import { challengeAssets } from './assets.js';
import { nginxLimits } from './limits.js';
import { type Kind, SCENARIOS, type Scenario } from './scenarios.js';

/** The sites sleep where real ones would compute, so a run needs little of a core. */
const SIDE_BY_SIDE = 14;
const TOKENS_FOR_A_VISIT = 4;
const PAGE = pageWithFiles('/', 2);
const SITE = new URL('./site.js', import.meta.url);

/** Starting a gate is the heaviest part of a run. */
const inTurn = pLimit(1);

export async function* cleverLoads(): AsyncGenerator<Result> {
  const [scenarios, limit] = [chosen(SCENARIOS), pLimit(SIDE_BY_SIDE)];
  const processors = watchProcessors('Loads');
  const compare = async ([name, scenario]: [string, Scenario]): Promise<Result> => {
    const [[ours, outcome], peer] = await allFinished([
      limit(run, 'Postern', scenario),
      scenario.isAboutGate ? undefined : limit(run, 'nginx', scenario),
    ]);
    return {
      name: `Load: ${name}`,
      ours: describeViews(ours),
      peer: peer ? `nginx: ${describeViews(peer[0])}` : 'nginx has no counterpart',
      outcome,
      target: {
        text: `9 in 10 within ${scenario.patienceSeconds} s`,
        met: ours.every(([, views]) => wholeShare(views) >= 0.9),
      },
    };
  };
  const longestFirst = scenarios.toSorted(([, a], [, b]) => b.arrivals[1] - a.arrivals[1]);
  const results = await allFinished(longestFirst.map(compare));
  yield* scenarios.flatMap((it) => results[longestFirst.indexOf(it)] ?? []);
  yield processors();
}

function run(front: Front, scenario: Scenario): Promise<[Tally, string]> {
  const { site = {}, openFiles, lacksProxyLines, isAboutGate } = scenario;
  const flags = [
    ...(lacksProxyLines ? [] : ['--proxy-protocol']),
    ...(isAboutGate ? ['--mode', 'siege'] : []),
  ];
  const startSite = (): ReturnType<typeof forkSite> => inTurn(forkSite, SITE, JSON.stringify(site));
  return Stage.with(front, startSite, async (stage) => {
    const nginx = nginxLimits(stage.port, stage.sitePort, !lacksProxyLines);
    await inTurn(() => stage.open({ flags, openFiles, nginx }));
    return play(stage, scenario);
  });
}

async function play({ front, port, mint }: Stage, scenario: Scenario): Promise<[Tally, string]> {
  const { visitors, arrivals, patienceSeconds, earlierVisits = 0 } = scenario;
  const road = loopback(port, !scenario.lacksProxyLines);
  const assets = visitors.newcomers ? await challengeAssets(road) : [];
  const guests: Record<Kind, (circuit: Circuit) => Guest> = {
    members: (circuit) => holder(circuit, purseOf(mint, TOKENS_FOR_A_VISIT, 'member')),
    holders: (circuit) => holder(circuit, purseOf(mint, TOKENS_FOR_A_VISIT)),
    newcomers: (circuit) => newcomer(circuit, purseOf(mint, TOKENS_FOR_A_VISIT), assets),
    waiters: waiter,
  };
  const visit = (kind: Kind) => () => view(road, guests[kind], PAGE, patienceSeconds);
  await spread(earlierVisits, [0, 5], visit('holders'));

  const load = scenario.load(assets);
  const counts = Object.entries(visitors) as [Kind, number][];
  return Attack.during({ road, mint: front === 'Postern' ? mint : undefined, load }, () =>
    Promise.all(
      counts.map(
        async ([kind, count]): Promise<Tally[number]> => [
          kind,
          await spread(count, arrivals, visit(kind)),
        ],
      ),
    ),
  );
}
