/** Draws what became of holders' requests through a flood, as SVG. */

import type { Front } from './stage.js';
import { latency, type Sample, servedShare } from './visitors.js';

export interface Timeline {
  front: Front;
  /** By `performance.now()`. */
  began: number;
  samples: Sample[];
}

const COLOURS: Record<Front, string> = {
  Postern: '#5b3a91',
  'no gate': '#c2410c',
  nginx: '#0f766e',
};
const [LEFT, WIDTH, HEIGHT, SECONDS, STEP] = [64, 660, 140, 60, 2];
const PANELS = [
  {
    title: "Token holders' requests that were served",
    top: 64,
    ticks: ['0%', '50%', '100%'],
    height: servedShare,
  },
  {
    title: 'Median time for those that were',
    top: 260,
    ticks: ['10 ms', '100 ms', '1 s', '10 s'],
    height: (samples: Sample[]): number => (Math.log10(latency(samples, 0.5)) - 1) / 3,
  },
];

const x = (second: number): number => LEFT + (WIDTH * second) / SECONDS;

function text(left: number, top: number, words: string, attributes = ''): string {
  return `<text x="${left}" y="${top}" ${attributes}>${words}</text>`;
}

export function plot(timelines: Timeline[], [from, until]: [number, number]): string {
  const panels = PANELS.flatMap(({ title, top, ticks, height }) => {
    const y = (share: number): number => Math.round(top + HEIGHT * (1 - share));
    const line = ({ front, began, samples }: Timeline): string => {
      let [path, command] = ['', 'M'];
      for (let second = 0; second < SECONDS; second += STEP) {
        const isWithin = ({ at }: Sample): boolean =>
          Math.floor((at - began) / 1000 / STEP) === second / STEP;
        const value = height(samples.filter(isWithin));
        if (!Number.isNaN(value)) path += `${command}${x(second + STEP / 2)} ${y(value)}h0`;
        command = Number.isNaN(value) ? 'M' : 'L';
      }
      return `<path d="${path}" stroke="${COLOURS[front]}" stroke-width="2.5" stroke-linecap="round" fill="none"/>`;
    };
    return [
      `<rect x="${x(from)}" y="${top}" width="${x(until) - x(from)}" height="${HEIGHT}" fill="#f3efe6"/>`,
      text(LEFT, top - 12, title, 'font-weight="600"'),
      ...ticks.flatMap((tick, at) => [
        `<path d="M${LEFT} ${y(at / (ticks.length - 1))}h${WIDTH}" stroke="#d5d0c5"/>`,
        text(LEFT - 8, y(at / (ticks.length - 1)) + 4, tick, 'text-anchor="end"'),
      ]),
      ...timelines.toReversed().map(line),
    ];
  });
  const legend = timelines.map(({ front }, at) =>
    text(LEFT + 90 * at, 22, `— ${front}`, `fill="${COLOURS[front]}" font-weight="600"`),
  );
  const axis = [0, 10, 20, 30, 40, 50, 60].map((it) =>
    text(x(it), 420, `${it} s`, 'text-anchor="middle"'),
  );
  return [
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 750 436" font-family="sans-serif" font-size="13" fill="#1e1c19">',
    "<title>Token holders' requests through a flood</title>",
    '<rect width="750" height="436" fill="#fff"/>',
    text(x(SECONDS), 22, 'Shaded: a flood at 50 times capacity', 'text-anchor="end"'),
    ...legend,
    ...panels,
    ...axis,
    '</svg>\n',
  ].join('\n');
}
