/**
 * Chooses a second path to probe. A front page that is a file, or is cached, stays quick while all of
 * the application's workers are taken. And one slow path is no sign of a full site.
 */

import { lru } from 'tiny-lru';
import type { Flow } from './flow.js';
import type { Job } from './job.js';
import type { Route } from './route-table.js';
import { FILE_MS, Target } from './target.js';

interface Candidate {
  path: string;
  route: Pick<Route, 'hasWaited'>;
  isPage: boolean;
  quickestMs: number;
  answers: number;
  /** Undefined once a second flow has asked for it. */
  onlyFlow: WeakRef<Flow> | undefined;
  /** It has had its turn, or is waiting for it. */
  isTaken: boolean;
}

/** Most front servers hand a path that is no file to the application. */
const MISSING_PAGE = '/postern-probe';
/** Plain words. Anything else may be somebody's own link, or another spelling of a file. */
const PUBLIC_PATH = /^(\/[a-z][a-z_.-]{0,23}){1,3}\/?$/;
const SLOWEST_MS = 1000;
const [MAX_PATHS, MAX_IN_LINE] = [256, 8];
const OFTEN = 8;

export class Witnesses {
  readonly #paths = lru<Candidate>(MAX_PATHS);
  /** First come, first tried, so that a flood can push out none that ordinary visitors have shown. */
  #line: Candidate[] = [];
  #target: Target | undefined = new Target(MISSING_PAGE);
  #source: Candidate | undefined;

  /** Whether the present one is not a page, and so may be a poll after all. */
  get mayBePoll(): boolean {
    return this.#source?.isPage === false;
  }

  note({ demand, route, flow, status, isPage }: Job, ms: number): void {
    if (demand.method !== 'GET' || status < 200 || status > 299 || ms < FILE_MS) return;
    // The query may say what to do or who asks, and is never repeated.
    const [path = ''] = demand.target.split('?', 1);
    if (this.#line.length === MAX_IN_LINE || !PUBLIC_PATH.test(path)) return;
    const known = this.#paths.get(path);
    if (known === undefined) {
      const seen = { quickestMs: ms, answers: 1, onlyFlow: new WeakRef(flow) };
      this.#paths.set(path, { path, route, isPage, isTaken: false, ...seen });
      return;
    }
    known.answers += 1;
    known.quickestMs = Math.min(known.quickestMs, ms);
    if (known.onlyFlow?.deref() !== flow) known.onlyFlow = undefined;
    if (known.isTaken || !isFit(known)) return;
    known.isTaken = true;
    this.#line.push(known);
  }

  /** The same one for as long as it serves. One that is answered as a file is gives way to any other. */
  current(): Target | undefined {
    if (this.#source && !isFit(this.#source)) this.reject();
    const fit = this.#line.filter(isFit);
    const next = fit.find(({ isPage }) => isPage) ?? fit[0];
    const baseline = this.#target?.baseline;
    // The missing page is only a guess, so one answer is enough against it.
    const isGuessWrong = !this.#source && next && (baseline?.meanMs ?? FILE_MS) < FILE_MS;
    if (baseline && !isGuessWrong && !baseline.isAlwaysUnder(FILE_MS)) return this.#target;
    if (next === undefined) return undefined;
    this.#line = fit.filter((it) => it !== next);
    this.#source = next;
    this.#target = new Target(next.path);
    return this.#target;
  }

  reject(): void {
    this.#source = undefined;
    this.#target = undefined;
  }
}

function isFit(it: Candidate): boolean {
  if (it.quickestMs > SLOWEST_MS) return false;
  if (it.isPage) return it.answers >= OFTEN || it.onlyFlow === undefined;
  return it.answers >= OFTEN && !it.route.hasWaited;
}
