/** Calm days with much that is open for long, from a cold gate and with no gate. */

import pLimit from 'p-limit';
import { quantile, type Result } from '../../measure.js';
import { watchProcessors } from '../busy.js';
import { chosen } from '../choice.js';
import { Circuit } from '../circuit.js';
import { allFinished } from '../finish.js';
import { forkSite } from '../listener.js';
import { loopback } from '../roads.js';
import { Stage } from '../stage.js';
import { spread } from '../views.js';
import {
  chatting,
  type Habit,
  listening,
  type Outcome,
  opening,
  polling,
  uploading,
} from './habits.js';
import { LONG_PAGE_SECONDS, TRANSFER_SECONDS } from './pace.js';

interface Day {
  visitors: number;
  habit: Habit;
  /** How long one of them stays. */
  seconds: number;
}

interface Run {
  outcomes: Outcome[];
  /** The milliseconds that the other pages took. */
  pages: number[];
}

const DAYS: Record<string, Day> = {
  'long-page': { visitors: 1, habit: opening('/export'), seconds: LONG_PAGE_SECONDS },
  polls: { visitors: 1000, habit: polling, seconds: TRANSFER_SECONDS },
  streams: { visitors: 500, habit: listening, seconds: TRANSFER_SECONDS },
  uploads: { visitors: 300, habit: uploading, seconds: TRANSFER_SECONDS },
  downloads: { visitors: 50, habit: opening('/download'), seconds: TRANSFER_SECONDS },
  'socket-io': { visitors: 200, habit: chatting, seconds: TRANSFER_SECONDS },
};

const ARRIVAL_SECONDS = 5;
const PAGES_PER_SECOND = 20;
/** Whoever is this much overdue counts as cut off. */
const GRACE_SECONDS = 20;
const MOST_LATER_MS = 50;
const FAILURES: Outcome[] = ['challenged', 'refused', 'cut off'];

const startSite = (): ReturnType<typeof forkSite> =>
  forkSite(new URL('./site.js', import.meta.url));

export async function* calmDays(): AsyncGenerator<Result> {
  const processors = watchProcessors('Calm days');
  // Milliseconds count here, so the others run one at a time beside the long page.
  const limit = pLimit(2);
  const results = await allFinished(
    chosen(DAYS).map(async ([name, day]) =>
      judge(`Calm day: ${name} (${day.visitors})`, ...(await limit(withAndWithoutGate, day))),
    ),
  );
  yield* results.flat();
  yield processors();
}

/** At the same time, so that whatever else the machine does hits both. */
function withAndWithoutGate(day: Day): Promise<[Run, Run]> {
  return Stage.with('no gate', startSite, (bare) =>
    Stage.with('Postern', startSite, async (gated) => {
      await gated.open({ flags: ['--proxy-protocol'] });
      return Promise.all([play(gated, day), play(bare, day)]);
    }),
  );
}

async function play({ front, port }: Stage, { visitors, habit, seconds }: Day): Promise<Run> {
  const road = loopback(port, front === 'Postern');
  const visit = async (what: Habit, usualSeconds: number): Promise<Outcome> => {
    const circuit = new Circuit(road);
    const timer = setTimeout(() => circuit.close(), 1000 * (usualSeconds + GRACE_SECONDS));
    const outcome = await what(circuit);
    clearTimeout(timer);
    circuit.close();
    return outcome;
  };
  const pages: number[] = [];
  const readPage = async (number: number): Promise<Outcome> => {
    const began = performance.now();
    const outcome = await visit(opening(`/article/${number % 10}`), 0);
    pages.push(outcome === 'served' ? performance.now() - began : Infinity);
    return outcome;
  };
  const all = ARRIVAL_SECONDS + seconds;
  const outcomes = await Promise.all([
    spread(visitors, [0, ARRIVAL_SECONDS], () => visit(habit, seconds)),
    spread(PAGES_PER_SECOND * all, [0, all], readPage),
  ]);
  return { outcomes: outcomes.flat(), pages };
}

function judge(name: string, gated: Run, bare: Run): Result[] {
  const failures = ({ outcomes }: Run): string =>
    FAILURES.map((kind) => `${outcomes.filter((it) => it === kind).length} ${kind}`).join(', ');
  const times = ({ pages }: Run): number[] => [quantile(pages, 0.5), quantile(pages, 0.99)];
  const show = ([median = 0, p99 = 0]: number[]): string =>
    `median ${median.toFixed(1)} ms, p99 ${p99.toFixed(1)} ms`;
  const later = times(gated).map((time, at) => time - (times(bare)[at] ?? Number.NaN));
  return [
    {
      name: `${name}: visitors who notice`,
      ours: failures(gated),
      peer: `no gate: ${failures(bare)}`,
      outcome: `of ${gated.outcomes.length}`,
      target: { text: 'none', met: gated.outcomes.every((it) => it === 'served') },
    },
    {
      name: `${name}: other pages`,
      ours: show(times(gated)),
      peer: `no gate: ${show(times(bare))}`,
      outcome: `later by: ${show(later)}`,
      target: {
        text: `${MOST_LATER_MS} ms later at most`,
        met: later.every((it) => Number.isFinite(it) && it <= MOST_LATER_MS),
      },
    },
  ];
}
