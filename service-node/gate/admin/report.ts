/** The admin listener's answers, for a terminal. */

import { describeEngine } from '../../common/native.js';
import { formatDuration, formatTime, listCounts } from '../monitor/words.js';
import { LANES } from '../policy/classes.js';
import { describeLatestFlood, describePrice, leadingFigures } from './figures.js';
import type { Keys } from './routes.js';
import type { Status } from './status.js';

type Cell = string | number;

const WIDTH = 80;

export function describeMode({ mode, engaged, draining }: Status): string {
  const state = engaged ? 'engaged: requests without a pass are challenged' : 'not engaged';
  return `${mode}, ${state}${draining ? '; draining' : ''}`;
}

export function statusLines(status: Status): string[] {
  const { verdict, limit, site, lanes, slowTransfers } = status;
  const { headline, text, notes } = verdict;
  const flood = describeLatestFlood(status);
  const figures = leadingFigures(status).map((it) => [it.name, `${it.value} (${it.detail})`]);
  const load = `${site.open} open, ${site.takenBack} taken back`;
  const facts = [
    ...figures,
    [],
    ['Mode', describeMode(status)],
    ['Running', `${formatDuration(status.uptimeSeconds)}, since ${formatTime(status.startedAt)}`],
    ['Limit', `${limit.value} at once${limit.pinned ? ' (pinned)' : ''}`],
    ['Site', `${describeSite(site)}; ${load}`],
    ['Price', describePrice(status)],
    ['Passes', `${status.passes}`],
    ['Logins', `${status.logins.asked} asked about, ${status.logins.recognised} recognised`],
    ['Tokens spent', listCounts(status.tokensSpent)],
    ['Refusals', listCounts(status.refusals)],
    ['Over ration', listCounts(status.rationRefusals)],
    ['Slow transfers', `${slowTransfers.open} open, ${slowTransfers.cutOff} cut off`],
    ['Circuits closed', `${status.circuitsClosed}`],
    ['Introductions', listCounts(status.introductions)],
    // A gate that is older than this command does not say.
    ...(status.engine ? [['Arithmetic', describeEngine(status.engine)]] : []),
    ['Memory', `${Math.round(status.memoryBytes / 1e6)} MB`],
  ];
  const rows = LANES.map((name) => {
    const { admitted, turnedAway, inFlight, waiting, delayMs } = lanes[name];
    return [name, admitted, turnedAway, inFlight, waiting, delayMs, status.rates.admitted[name]];
  });
  const heading = [
    'Lane',
    'Admitted',
    'Turned away',
    'In flight',
    'Waiting',
    'Delay (ms)',
    'Admitted/s',
  ];
  return [
    ...[`${headline}. ${text}`, ...notes].flatMap(wrap),
    '',
    ...table(facts),
    '',
    ...table([heading, ...rows]),
    ...(flood ? ['', ...wrap(flood)] : []),
  ];
}

function describeSite({ state, strained }: Status['site']): string {
  if (state === 'up') return strained ? 'up, lately full' : 'up, has room';
  return state === 'down' ? 'down' : 'not known';
}

/** Breaks only between clauses, so that a phrase can be searched for. */
function wrap(text: string): string[] {
  const lines: string[] = [];
  for (const clause of text.split(/(?<=[.;:,]) /)) {
    const last = lines.at(-1);
    if (last !== undefined && last.length + clause.length < WIDTH)
      lines.push(`${lines.pop()} ${clause}`);
    else lines.push(clause);
  }
  return lines;
}

export function keyLines(keys: Keys): string[] {
  const rows = keys.map((key) => {
    const use = key.issues ? 'issues' : 'accepted';
    return [key.class, key.type, key.generation, key.notBefore, key.notAfter, use, key.publicKey];
  });
  return table([['Class', 'Type', 'Generation', 'From', 'Until', 'Use', 'Public key'], ...rows]);
}

/** Numbers go to the right of their column. */
export function table(rows: Cell[][]): string[] {
  const pad = (cell: Cell, column: number): string => {
    const width = Math.max(...rows.map((row) => `${row[column] ?? ''}`.length));
    return typeof cell === 'number' ? `${cell}`.padStart(width) : cell.padEnd(width);
  };
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}
