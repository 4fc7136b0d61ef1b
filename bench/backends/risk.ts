/** Figure 1 of "Improving the Privacy of Tor Onion Services", worked out anew and drawn as SVG. */

import { writeFile } from 'node:fs/promises';
import { riskBound, simulateRisk } from '../../service-node/directory/ring/risk.js';
import type { Result } from '../measure.js';

// Relative to the built file, in dist/bench/backends.
const PLOT = new URL('../../../docs/images/ring-risk.svg', import.meta.url);
const MODEL = { relays: 4000, servers: 5, threshold: 2 };
const [MOST_HOSTILE, STEP, RINGS, TOP] = [120, 5, 100_000, 0.7];

const x = (hostile: number): number => 64 + (660 * hostile) / MOST_HOSTILE;
const y = (chance: number): number => Math.round(330 - (280 * chance) / TOP);
const steps = (last: number, step: number): number[] =>
  Array.from({ length: Math.round(last / step) + 1 }, (_, at) => at * step);
const text = (left: number, top: number, words: string, attributes: string): string =>
  `<text x="${left}" y="${top}" ${attributes}>${words}</text>`;

export async function* ringRisk(): AsyncGenerator<Result> {
  const points = steps(MOST_HOSTILE, STEP).map((hostile) => {
    const model = { ...MODEL, hostile };
    return { hostile, bound: riskBound(model), simulated: simulateRisk(model, RINGS) };
  });
  const curve = points.map(({ hostile, bound }) => `${x(hostile)} ${y(bound)}`);
  const lines = [
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 750 385" font-family="sans-serif" font-size="13" fill="#1e1c19">',
    '<title>The chance that hostile members can read the queries somewhere in a ring</title>',
    '<rect width="750" height="385" fill="#fff"/>',
    text(x(0), 26, 'Chance that some 5 neighbours include 3 hostile members', 'font-weight="600"'),
    text(
      x(MOST_HOSTILE) - 190,
      26,
      '— bound',
      'fill="#c2410c" font-weight="600" text-anchor="end"',
    ),
    text(
      x(MOST_HOSTILE),
      26,
      '● 100,000 random rings',
      'fill="#5b3a91" font-weight="600" text-anchor="end"',
    ),
    ...steps(TOP, 0.1).flatMap((chance) => [
      `<path d="M${x(0)} ${y(chance)}H${x(MOST_HOSTILE)}" stroke="#d5d0c5"/>`,
      text(x(0) - 8, y(chance) + 4, chance.toFixed(1), 'text-anchor="end"'),
    ]),
    ...steps(MOST_HOSTILE, 20).map((it) => text(x(it), 350, `${it}`, 'text-anchor="middle"')),
    text(x(MOST_HOSTILE / 2), 373, 'Hostile members, of 4,000', 'text-anchor="middle"'),
    `<path d="M${curve.join('L')}" stroke="#c2410c" stroke-width="2.5" fill="none"/>`,
    ...points.map(
      (it) => `<circle cx="${x(it.hostile)}" cy="${y(it.simulated)}" r="3.5" fill="#5b3a91"/>`,
    ),
    '</svg>\n',
  ];
  await writeFile(PLOT, lines.join('\n'));
  for (const { hostile, bound, simulated } of points.filter((it) => it.hostile % 20 === 0)) {
    const name = `Ring risk, ${hostile} hostile of 4,000: simulated, and the bound`;
    yield { name, ours: simulated.toFixed(4), peer: bound.toFixed(4), outcome: '' };
  }
}
