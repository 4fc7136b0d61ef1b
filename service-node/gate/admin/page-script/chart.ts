/** A line chart of the samples, drawn at the size that it has on screen. */

import type { Sample } from '../status.js';

export interface Series {
  /** With hyphens for spaces, also its class in the style sheet. */
  name: string;
  /** Null leaves a gap in the line. */
  read(sample: Sample): number | null;
}

export interface Chart {
  id: string;
  series: Series[];
  /** The scale reaches at least this, so that a quiet gate looks quiet. */
  leastTop: number;
}

type Run = [Sample, ...Sample[]];

const MARGIN = { left: 44, right: 12, top: 12, bottom: 24 };
const MINUTE_MS = 60_000;

export const formatNumber = new Intl.NumberFormat('en', { maximumFractionDigits: 0 }).format;
export const formatShort = new Intl.NumberFormat('en', { notation: 'compact' }).format;

export function drawChart({ id, series, leastTop }: Chart, samples: readonly Sample[]): void {
  const svg = document.querySelector(`#${id} svg`) as SVGSVGElement;
  const { width, height } = svg.getBoundingClientRect();
  const [left, right, bottom] = [MARGIN.left, width - MARGIN.right, height - MARGIN.bottom];

  const now = samples.at(-1)?.at ?? 0;
  const spanMs = Math.max(MINUTE_MS, now - (samples[0]?.at ?? 0));
  const peaks = series.map(({ read }) => Math.max(0, ...samples.map((it) => read(it) ?? 0)));
  const levels = levelsUpTo(Math.max(leastTop, ...peaks));

  const x = (at: number): number => right - ((right - left) * (now - at)) / spanMs;
  const y = (value: number): number =>
    bottom - ((bottom - MARGIN.top) * value) / Math.max(...levels);

  const bands = (name: string, height: number, isOn: (sample: Sample) => boolean): Element[] =>
    runsOf(samples, isOn).map((run) => {
      const from = x(samples[samples.indexOf(run[0]) - 1]?.at ?? run[0].at);
      const width = x((run.at(-1) ?? run[0]).at) - from;
      return shape('rect', { class: name, x: from, y: MARGIN.top, width, height });
    });
  const shading = [
    ...bands('shading', y(0) - MARGIN.top, ({ engaged }) => engaged),
    ...bands('outage', 4, ({ isSiteDown }) => isSiteDown),
  ];
  const grid = levels.flatMap((level) => [
    shape('line', { x1: left, x2: right, y1: y(level), y2: y(level) }),
    shape('text', { x: left - 8, y: y(level) + 4, 'text-anchor': 'end' }, formatShort(level)),
  ]);
  const tickMs = spanMs < 1.5 * MINUTE_MS ? MINUTE_MS / 4 : MINUTE_MS;
  const times = Array.from({ length: Math.floor(spanMs / tickMs) + 1 }, (_, tick) => {
    const place = { x: x(now - tick * tickMs), y: height - 6, 'text-anchor': 'middle' };
    return shape('text', place, formatAgo(tick * tickMs));
  });
  // The first series is drawn last, on top.
  const lines = series.toReversed().flatMap(({ name, read }) =>
    runsOf(samples, (sample) => read(sample) !== null).map((run) => {
      const points = run.map((sample) => `${x(sample.at)},${y(read(sample) ?? 0)}`).join(' ');
      return shape('polyline', { class: classOf(name), points });
    }),
  );
  svg.replaceChildren(...shading, ...grid, ...times, ...lines);

  const highest = series.map(({ name }, at) => `${name} ${formatNumber(peaks[at] ?? 0)}`);
  svg.setAttribute('aria-label', `Highest values plotted: ${highest.join(', ')}`);
}

export function classOf(name: string): string {
  return name.replaceAll(' ', '-');
}

function formatAgo(ms: number): string {
  if (ms === 0) return 'now';
  return ms % MINUTE_MS === 0 ? `−${ms / MINUTE_MS} min` : `−${ms / 1000} s`;
}

/** Round numbers from zero, in at most six steps. */
function levelsUpTo(peak: number): number[] {
  const power = 10 ** Math.floor(Math.log10(peak / 6));
  const step = power * ([1, 2, 5].find((factor) => 6 * factor * power >= peak) ?? 10);
  return Array.from({ length: Math.ceil(peak / step) + 1 }, (_, at) => at * step);
}

/** The stretches of consecutive samples of which `isOn` holds. */
function runsOf(samples: readonly Sample[], isOn: (sample: Sample) => boolean): Run[] {
  const runs: Run[] = [];
  let open: Run | undefined;
  for (const sample of samples) {
    if (!isOn(sample)) {
      open = undefined;
    } else if (open) {
      open.push(sample);
    } else {
      open = [sample];
      runs.push(open);
    }
  }
  return runs;
}

function shape(name: string, attributes: Record<string, string | number>, text = ''): Element {
  const element = document.createElementNS('http://www.w3.org/2000/svg', name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, `${value}`);
  element.textContent = text;
  return element;
}
