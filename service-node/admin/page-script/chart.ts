/** A line chart of the samples, drawn at the size that it has on screen. */

import type { Sample } from '../history.js';

export interface Series {
  /** With hyphens for spaces, also its class in the style sheet. */
  name: string;
  read(sample: Sample): number;
}

export interface Chart {
  id: string;
  series: Series[];
  /** The scale reaches at least this, so that a quiet gate looks quiet. */
  leastTop: number;
}

const MARGIN = { left: 44, right: 12, top: 12, bottom: 24 };
const MINUTE_MS = 60_000;
const MAX_MINUTES = 5;

export const formatNumber = new Intl.NumberFormat('en', { maximumFractionDigits: 0 }).format;
const formatShort = new Intl.NumberFormat('en', { notation: 'compact' }).format;

export function drawChart({ id, series, leastTop }: Chart, samples: readonly Sample[]): void {
  const svg = document.querySelector(`#${id} svg`) as SVGSVGElement;
  const { width, height } = svg.getBoundingClientRect();
  const [left, right, bottom] = [MARGIN.left, width - MARGIN.right, height - MARGIN.bottom];

  const now = samples.at(-1)?.at ?? 0;
  const minutesKept = Math.ceil((now - (samples[0]?.at ?? 0)) / MINUTE_MS);
  const minutes = Math.min(MAX_MINUTES, Math.max(1, minutesKept));
  const shown = samples.filter(({ at }) => now - at <= minutes * MINUTE_MS);
  const peaks = series.map(({ read }) => Math.max(0, ...shown.map(read)));
  const levels = levelsUpTo(Math.max(leastTop, ...peaks));

  const x = (at: number): number => right - ((right - left) * (now - at)) / (minutes * MINUTE_MS);
  const y = (value: number): number =>
    bottom - ((bottom - MARGIN.top) * value) / Math.max(...levels);

  const shading = engagedSpans(shown).map(([from, to]) =>
    shape('rect', { x: x(from), y: MARGIN.top, width: x(to) - x(from), height: y(0) - MARGIN.top }),
  );
  const grid = levels.flatMap((level) => [
    shape('line', { x1: left, x2: right, y1: y(level), y2: y(level) }),
    shape('text', { x: left - 8, y: y(level) + 4, 'text-anchor': 'end' }, formatShort(level)),
  ]);
  const times = Array.from({ length: minutes + 1 }, (_, ago) => {
    const place = { x: x(now - ago * MINUTE_MS), y: height - 6, 'text-anchor': 'middle' };
    return shape('text', place, ago === 0 ? 'now' : `−${ago} min`);
  });
  const lines = series.flatMap(({ name, read }) => {
    const points = shown.map((sample) => `${x(sample.at)},${y(read(sample))}`).join(' ');
    const area = `${x(shown[0]?.at ?? now)},${bottom} ${points} ${right},${bottom}`;
    return [
      shape('polygon', { class: classOf(name), points: area }),
      shape('polyline', { class: classOf(name), points }),
    ];
  });
  svg.replaceChildren(...shading, ...grid, ...times, ...lines);

  const highest = series.map(({ name }, at) => `${name} ${formatNumber(peaks[at] ?? 0)}`);
  svg.setAttribute('aria-label', `Highest in the last ${minutes} min: ${highest.join(', ')}`);
}

export function classOf(name: string): string {
  return name.replaceAll(' ', '-');
}

/** Round numbers from zero, in at most four steps. */
function levelsUpTo(peak: number): number[] {
  const power = 10 ** Math.floor(Math.log10(peak / 4));
  const step = power * ([1, 2, 5].find((factor) => 4 * factor * power >= peak) ?? 10);
  return Array.from({ length: Math.ceil(peak / step) + 1 }, (_, at) => at * step);
}

function engagedSpans(samples: readonly Sample[]): [from: number, to: number][] {
  const spans: [number, number][] = [];
  for (const [index, { at, engaged }] of samples.entries()) {
    if (!engaged) continue;
    const [before, open] = [samples[index - 1], spans.at(-1)];
    if (open && before?.engaged) open[1] = at;
    else spans.push([before?.at ?? at, at]);
  }
  return spans;
}

function shape(name: string, attributes: Record<string, string | number>, text = ''): Element {
  const element = document.createElementNS('http://www.w3.org/2000/svg', name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, `${value}`);
  element.textContent = text;
  return element;
}
