/** The admin listener's answers, for a terminal. */

import type { Keys } from './routes.js';
import type { Status } from './status.js';

type Cell = string | number;

export function describeMode({ mode, engaged, draining }: Status): string {
  const state = engaged ? 'engaged: requests without a pass are challenged' : 'not engaged';
  return `${mode}, ${state}${draining ? '; draining' : ''}`;
}

export function statusLines(status: Status): string[] {
  const { limit, site, price, lanes, slowTransfers } = status;
  const pinned = ({ pinned }: Status['limit']): string => (pinned ? ' (pinned)' : '');
  const facts = [
    ['Mode', describeMode(status)],
    ['Limit', `${limit.value} at once${pinned(limit)}`],
    [
      'Site',
      `${site.strained ? 'lately full' : 'has room'}; ${site.open} open, ${site.takenBack} taken back`,
    ],
    ['Price', `${price.value}${pinned(price)}`],
    ['Tokens for a page', `${status.tokensForPage}`],
    ['Passes', `${status.passes}`],
    ['Logins', `${status.logins.asked} asked about, ${status.logins.recognised} recognised`],
    ['Tokens spent', listCounts(status.tokensSpent)],
    ['Refusals', listCounts(status.refusals)],
    ['Over ration', listCounts(status.rationRefusals)],
    ['Slow transfers', `${slowTransfers.open} open, ${slowTransfers.cutOff} cut off`],
    ['Circuits closed', `${status.circuitsClosed}`],
    ['Introductions', listCounts(status.introductions)],
    ['Memory', `${Math.round(status.memoryBytes / 1e6)} MB`],
  ];
  const rows = Object.entries(lanes).map(([name, lane]) => {
    return [name, lane.admitted, lane.turnedAway, lane.inFlight, lane.waiting, lane.delayMs];
  });
  const heading = ['Lane', 'Admitted', 'Turned away', 'In flight', 'Waiting', 'Delay (ms)'];
  return [...table(facts), '', ...table([heading, ...rows])];
}

export function keyLines(keys: Keys): string[] {
  const rows = keys.map((key) => {
    const use = key.issues ? 'issues' : 'accepted';
    return [key.class, key.type, key.generation, key.notBefore, key.notAfter, use, key.publicKey];
  });
  return table([['Class', 'Type', 'Generation', 'From', 'Until', 'Use', 'Public key'], ...rows]);
}

function listCounts(counts: Record<string, number>): string {
  const entries = Object.entries(counts).filter(([, count]) => count > 0);
  entries.sort(([, a], [, b]) => b - a);
  return entries.map(([name, count]) => `${count} ${name}`).join(', ') || 'none';
}

/** Numbers go to the right of their column. */
export function table(rows: Cell[][]): string[] {
  const pad = (cell: Cell, column: number): string => {
    const width = Math.max(...rows.map((row) => `${row[column]}`.length));
    return typeof cell === 'number' ? `${cell}`.padStart(width) : cell.padEnd(width);
  };
  return rows.map((row) => row.map(pad).join('  ').trimEnd());
}
