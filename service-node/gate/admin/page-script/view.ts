/** Puts the gate's counts on the page. */

import type { Live } from '../routes.js';
import type { Sample, Status } from '../status.js';
import { type Chart, classOf, drawChart, formatNumber, formatShort, type Series } from './chart.js';

type Shown = Pick<Status['verdict'], 'headline' | 'text' | 'notes'> & { state: string };

const LANES = ['member', 'work', 'unverified'] as const;

const byLane = (field: 'admitted' | 'delayMs'): Series[] =>
  LANES.map((lane) => ({ name: lane, read: (sample) => sample[field][lane] }));

const REFUSED: Series[] = [
  { name: 'challenged', read: ({ challenged }) => challenged },
  { name: 'turned away', read: ({ turnedAway }) => turnedAway },
];

const REQUESTS: Series[] = [
  { name: 'served', read: ({ served }) => served },
  { name: 'failed', read: ({ failed }) => failed },
  { name: 'incoming', read: ({ requests }) => requests },
];

const WAITS: Series[] = [
  { name: 'with script', read: ({ wait }) => wait.withScript },
  { name: 'without script', read: ({ wait }) => wait.withoutScript },
];

const CHARTS: Chart[] = [
  { id: 'requests', series: REQUESTS, leastTop: 10 },
  { id: 'wait', series: WAITS, leastTop: 10 },
  { id: 'admitted', series: byLane('admitted'), leastTop: 10 },
  { id: 'refused', series: REFUSED, leastTop: 10 },
  { id: 'delay', series: byLane('delayMs'), leastTop: 500 },
  { id: 'price', series: [{ name: 'price', read: ({ price }) => price }], leastTop: 10 },
];

export const byId = (id: string): HTMLElement => document.getElementById(id) as HTMLElement;

/** Leaves equal text alone, or a screen reader would announce it each second. */
export function setText(id: string, text: string): void {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export function show({ status, samples, figures, flood, demoFlood }: Live): void {
  byId('board').className = '';
  setText('age', '');
  showVerdict(status.verdict);
  showMode(status.mode);
  const leading = figures.map(({ name, value, detail }) =>
    make('div', make('dt', name), make('dd', value, make('small', detail))),
  );
  byId('leading').replaceChildren(...leading);
  setText('summary', flood ?? '');
  setText('started', `the gate's start at ${formatTime(status.startedAt)}`);
  // The demo's process holds a whole directory too.
  showFacts(status, demoFlood ? 'Whole demo' : 'Memory');
  showTables(status);
  setText('price-unit', `effort for a token${status.price.pinned ? ', pinned' : ''}`);
  showCharts(samples);
  if (demoFlood) {
    setText('demo-progress', demoFlood.text);
    byId('start-flood').setAttribute('aria-disabled', `${demoFlood.isRunning}`);
  }
}

export function showCharts(samples: readonly Sample[]): void {
  for (const chart of CHARTS) {
    drawChart(chart, samples);
    showLegend(chart, samples.at(-1));
  }
}

/** The last verdict goes, since it may no longer be true. The figures stay, dimmed and dated. */
export function showStale(ageMs: number): void {
  const text =
    'Either the gate has stopped or hangs, or the way to it is broken. This page keeps asking.';
  showVerdict({ state: 'unknown', headline: 'No news from the gate', text, notes: [] });
  showMode(undefined);
  byId('board').className = 'stale';
  const seconds = Math.round(ageMs / 1000);
  const age = seconds < 120 ? `${seconds} s` : `${formatNumber(seconds / 60)} min`;
  setText('age', `These figures are ${age} old.`);
}

export const formatTime = (iso: string): string => iso.replace('T', ' ').replace('Z', ' UTC');

function showVerdict({ state, headline, text, notes }: Shown): void {
  setText('state', headline);
  setText('meaning', text);
  setText('notes', notes.join('\n'));
  byId('verdict').className = state;
  document.title = `${headline} · Postern`;
}

function showMode(mode: string | undefined): void {
  for (const button of Array.from(byId('modes').querySelectorAll('button'))) {
    button.setAttribute('aria-pressed', `${button.value === mode}`);
  }
}

function showFacts(status: Status, memoryLabel: string): void {
  const { limit, passes, tokensSpent, circuitsClosed, memoryBytes } = status;
  const facts = {
    [limit.pinned ? 'Limit (pinned)' : 'Limit']: `${formatNumber(limit.value)} at once`,
    'Tokens for a page': formatNumber(status.tokensForPage),
    Passes: formatNumber(passes),
    'Tokens spent': formatNumber(Object.values(tokensSpent).reduce((sum, it) => sum + it, 0)),
    'Circuits closed': formatNumber(circuitsClosed),
    [memoryLabel]: `${formatNumber(memoryBytes / 1e6)} MB`,
  };
  const items = Object.entries(facts).map(([name, value]) => [make('dt', name), make('dd', value)]);
  byId('facts').replaceChildren(...items.map((item) => make('div', ...item)));
}

function showTables({ lanes, refusals }: Status): void {
  const cell = (count: number): HTMLElement => make('td', formatNumber(count));
  for (const lane of LANES) {
    const { admitted, turnedAway, inFlight, waiting } = lanes[lane];
    const cells = [admitted, turnedAway, inFlight, waiting].map(cell);
    byId(lane).replaceChildren(byId(lane).firstChild as Node, ...cells);
  }
  const counts = Object.entries(refusals).sort(([, a], [, b]) => b - a);
  if (counts.length === 0) counts.push(['none yet', 0]);
  const rows = counts.map(([code, count]) => make('tr', make('th', code), cell(count)));
  byId('refusals').replaceChildren(...rows);
}

function showLegend({ id, series }: Chart, latest: Sample | undefined): void {
  const items = series.map(({ name, read }) => {
    const value = latest ? read(latest) : null;
    const text = value === null ? '' : (value < 10 ? formatShort : formatNumber)(value);
    const item = make('li', `${name} `, make('b', text));
    item.className = `key ${classOf(name)}`;
    return item;
  });
  document.querySelector(`#${id} .legend`)?.replaceChildren(...items);
}

function make(name: string, ...children: (Node | string)[]): HTMLElement {
  const element = document.createElement(name);
  element.append(...children);
  return element;
}
