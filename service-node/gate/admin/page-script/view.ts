/** Puts the gate's counts on the page. */

import type { Live } from '../routes.js';
import type { Sample, Status } from '../status.js';
import { type Chart, classOf, drawChart, formatNumber, type Series } from './chart.js';

const LANES = ['member', 'work', 'unverified'] as const;

const byLane = (field: 'admitted' | 'delayMs'): Series[] =>
  LANES.map((lane) => ({ name: lane, read: (sample) => sample[field][lane] }));

const REFUSED: Series[] = [
  { name: 'challenged', read: ({ challenged }) => challenged },
  { name: 'turned away', read: ({ turnedAway }) => turnedAway },
];

const CHARTS: Chart[] = [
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

export function show({ status, samples, drill }: Live): void {
  showState(status);
  // The demo's process holds a whole directory too.
  showFacts(status, drill ? 'Whole demo' : 'Memory');
  showTables(status);
  setText('price-unit', `effort for a work token${status.price.pinned ? ', pinned' : ''}`);
  for (const chart of CHARTS) {
    drawChart(chart, samples);
    showLegend(chart, samples.at(-1));
  }
  if (drill) {
    setText('drill', drill.text);
    byId('flood').setAttribute('aria-disabled', `${drill.isRunning}`);
  }
}

function describe({ mode, engaged, draining }: Status): [state: string, meaning: string] {
  if (draining) return ['Draining', 'The gate is finishing its requests, and will then stop.'];
  if (mode === 'open') return ['Open', 'Everything goes straight to the site, and is not counted.'];
  if (mode === 'siege') return ['Under siege', 'Everyone without a pass is challenged.'];
  return engaged
    ? ['Engaged', 'Browsers without a pass are challenged until the load has passed.']
    : ['Calm', 'The gate engages by itself if the site falls behind.'];
}

function showState(status: Status): void {
  const [state, meaning] = describe(status);
  setText('state', state);
  setText('meaning', meaning);
  byId('state').className = status.engaged ? 'engaged' : status.mode;
  document.title = `${state} · Postern`;
  for (const button of Array.from(byId('modes').querySelectorAll('button'))) {
    button.setAttribute('aria-pressed', `${button.value === status.mode}`);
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
    const item = make('li', `${name} `, make('b', latest ? formatNumber(read(latest)) : ''));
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
