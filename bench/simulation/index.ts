/** What visitors meet, by the attacker's means. All of it is simulated, on the code that serves. */

import type { Result } from '../measure.js';
import { type Figures, incomeOf, STRATEGIES, siege } from './economy.js';
import { costOf, type Finding, tryLoad, wins } from './search.js';

export const ROWS = [
  { name: '1 core', income: incomeOf(1), median: 3, p95: 15 },
  {
    name: "1 core, and a day's stock over two hours",
    income: incomeOf(1, true),
    median: 5,
    p95: 20,
  },
  { name: '10 cores', income: incomeOf(10), median: 5, p95: 20 },
  { name: '100 cores', income: incomeOf(100), median: 25, p95: 75 },
  { name: '1,000 cores', income: incomeOf(1000), median: 220, p95: 550 },
];
const OBSERVED_SECONDS = 1800;
const MEMBERS_FACTOR = 3;
const TRIALS = 600;

export async function* simulatedAttackers(): AsyncGenerator<Result> {
  for (const row of ROWS) {
    const all = Object.entries(STRATEGIES).map(([name, strategy]) => ({
      name,
      ...siege(row.income, strategy, OBSERVED_SECONDS),
    }));
    const worst = (figure: keyof Figures): number => Math.max(...all.map((it) => it[figure]));
    const show = (figure: keyof Figures, unit: string): string =>
      `${worst(figure).toFixed(1)}${unit} (${all.find((it) => it[figure] === worst(figure))?.name})`;
    yield {
      name: `Simulated: ${row.name}`,
      ours: `a newcomer's page takes ${show('median', ' s')}, p95 ${show('p95', ' s')}`,
      peer: '',
      outcome: `members' p99 ${show('members', '× calm')}`,
      target: {
        text: `${row.median} s, ${row.p95} s and ${MEMBERS_FACTOR}×`,
        met:
          worst('median') <= row.median &&
          worst('p95') <= row.p95 &&
          worst('members') <= MEMBERS_FACTOR,
      },
    };
  }
}

export async function* searchedLoads(): AsyncGenerator<Result> {
  const winners = Array.from({ length: TRIALS }, (_, seed) => tryLoad(seed)).filter(wins);
  winners.sort((a, b) => costOf(a.trial) - costOf(b.trial));
  const groups: Record<string, (finding: Finding) => boolean> = {
    'any site': () => true,
    'five workers or more, and no page over 2 s': ({ trial: { shape } }) =>
      (shape.workers ?? 0) >= 5 && (shape.slowMs ?? 0) <= 2000,
    'members are kept out': ({ served }) => served.member < 0.5,
  };
  for (const [name, isIn] of Object.entries(groups)) {
    const found = winners.filter(isIn);
    const [cheapest] = found;
    const percent = (share = 0): string => `${Math.round(100 * share)}%`;
    yield {
      name: `Search: ${name}`,
      ours: `${found.length} of ${TRIALS} trials won`,
      peer: cheapest
        ? `the cheapest is seed ${cheapest.seed}: ${JSON.stringify(cheapest.trial)}`
        : '',
      outcome: cheapest
        ? `members ${percent(cheapest.served.member)}, holders ${percent(cheapest.served.holder)}`
        : '',
    };
  }
}
