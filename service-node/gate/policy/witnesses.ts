/**
 * Chooses a second path to probe. A front page that is a file stays quick while all of the
 * application's workers are taken, so the gate also asks for something that visitors have had from them.
 */

import { lru } from 'tiny-lru';
import type { Flow } from './flow.js';
import type { Job } from './job.js';
import type { Route } from './route-table.js';

export interface Witness {
  path: string;
  route: Pick<Route, 'hasWaited'>;
  isPage: boolean;
  quickestMs: number;
  answers: number;
  /** Undefined once a second flow has asked for it. */
  onlyFlow: WeakRef<Flow> | undefined;
  isRejected: boolean;
}

/** What is quicker than this may never have reached the application. */
export const FILE_MS = 5;
const SLOWEST_MS = 3000;
const [MAX_PATHS, MAX_FIT] = [256, 8];
const MAX_PATH_LENGTH = 160;
/** What counts against a path that is not a page. */
const NO_PAGE_MS = 1000;
const OFTEN = 8;

export class Witnesses {
  readonly #paths = lru<Witness>(MAX_PATHS);
  /** Best first. They are kept apart, so that a flood of new paths cannot push them out. */
  #fit: Witness[] = [missingPage()];

  note({ demand, route, flow, status, isPage }: Job, ms: number): void {
    if (demand.method !== 'GET' || status < 200 || status > 299 || ms < FILE_MS) return;
    // The query may say what to do or who asks, and is never repeated.
    const [path = ''] = demand.target.split('?', 1);
    if (path === '/' || path.length > MAX_PATH_LENGTH) return;
    const known = this.#fit.find((it) => it.path === path) ?? this.#paths.get(path);
    if (known === undefined) {
      const seen = { quickestMs: ms, answers: 1, onlyFlow: new WeakRef(flow) };
      this.#paths.set(path, { path, route, isPage, isRejected: false, ...seen });
      return;
    }
    known.answers += 1;
    known.quickestMs = Math.min(known.quickestMs, ms);
    if (known.onlyFlow?.deref() !== flow) known.onlyFlow = undefined;
    if (isFit(known) && !this.#fit.includes(known)) this.#rank([...this.#fit, known]);
  }

  /** The quickest, and a page for choice. */
  best(): Witness | undefined {
    this.#rank(this.#fit);
    return this.#fit[0];
  }

  #rank(all: Witness[]): void {
    const cost = (it: Witness): number => it.quickestMs + (it.isPage ? 0 : NO_PAGE_MS);
    const fit = all.filter(isFit).sort((a, b) => cost(a) - cost(b));
    this.#fit = fit.slice(0, MAX_FIT);
  }
}

/** Until there is a better one. Most front servers hand a path that is no file to the application. */
function missingPage(): Witness {
  const seen = { quickestMs: 2000, answers: OFTEN, onlyFlow: undefined };
  const route = { hasWaited: false };
  return { path: '/postern-probe', route, isPage: true, isRejected: false, ...seen };
}

/** A link that one visitor has followed once may be theirs alone, and good only once. */
export function isFit(it: Witness): boolean {
  if (it.isRejected || it.quickestMs > SLOWEST_MS) return false;
  if (it.isPage) return it.answers >= OFTEN || it.onlyFlow === undefined;
  return it.answers >= OFTEN && !it.route.hasWaited;
}
