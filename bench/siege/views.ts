/** Page views: a page and then its files, each by a new visitor on a new circuit. */

import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { median } from '../measure.js';
import { AS, Circuit, type Reply } from './circuit.js';
import type { Guest } from './guests.js';
import type { Road } from './roads.js';

export interface Page {
  path: string;
  /** The files that the page names, or undefined if this is not the page. */
  filesOf(reply: Reply): string[] | undefined;
}

export interface View {
  seconds: number;
  /** Why it was not whole in time. */
  trouble: string | undefined;
}

/** The views of each kind of visitor. */
export type Tally = [kind: string, views: View[]][];

const CONNECTIONS_OF_A_BROWSER = 6;

export function pageWithFiles(path: string, count: number): Page {
  const files = Array.from({ length: count }, (_, number) => `/file/${number}`);
  return { path, filesOf: () => files };
}

export async function view(
  road: Road,
  guestOn: (circuit: Circuit) => Guest,
  page: Page,
  patienceSeconds: number,
): Promise<View> {
  const [began, circuit] = [performance.now(), new Circuit(road)];
  const timer = setTimeout(() => circuit.close(), 1000 * patienceSeconds);
  const trouble = await load(guestOn(circuit), page, `http://${road.host}${page.path}`);
  clearTimeout(timer);
  circuit.close();
  return { seconds: (performance.now() - began) / 1000, trouble };
}

async function load(guest: Guest, page: Page, referer: string): Promise<string | undefined> {
  const reply = await guest(page.path, AS.navigation);
  if (reply.trouble) return reply.trouble;
  const files = page.filesOf(reply);
  if (files === undefined) return 'wrong page';
  const replies = await pLimit(CONNECTIONS_OF_A_BROWSER).map(files, (path) =>
    guest(path, { ...AS.file, referer }),
  );
  const lost = replies.find(({ trouble }) => trouble);
  return lost && `file ${lost.trouble}`;
}

/** Starts `count` jobs between two times, in seconds from now: one at random in each equal part. */
export function spread<Value>(
  count: number,
  [from, to]: readonly [number, number],
  job: (number: number) => Promise<Value>,
): Promise<Value[]> {
  const jobs = Array.from({ length: count }, async (_, number) => {
    await sleep(1000 * (from + ((to - from) * (number + Math.random())) / count));
    return job(number);
  });
  return Promise.all(jobs);
}

export function wholeShare(views: View[]): number {
  return views.filter(({ trouble }) => !trouble).length / views.length;
}

export function describeViews(tally: Tally): string {
  const describe = ([kind, views]: Tally[number]): string => {
    const times = views.flatMap(({ trouble, seconds }) => (trouble ? [] : [seconds]));
    const troubles = new Set(views.flatMap(({ trouble }) => trouble ?? []));
    return [
      `${kind} ${times.length}/${views.length}`,
      times.length > 0 ? ` in ${median(times).toFixed(1)} s` : '',
      troubles.size > 0 ? ` (${[...troubles].join(', ')})` : '',
    ].join('');
  };
  return tally.map(describe).join('; ');
}
