/** `keep.js`, which runs in the site's own pages. It only listens to them, and adds nothing. */

import { GATE_PREFIX } from '../../../../sdk-ts/wire/names.js';
import { waitInLine } from '../challenge-script/wait.js';
import { askGate } from './ask.js';
import { BackgroundWork, type Outcome } from './background-work.js';
import { Keeper } from './keeper.js';
import type * as Solver from './solver.js';

/** The gate writes the paths in as it starts. */
declare const POSTERN_FILES: { solver: string; worker: string };

const ROLL_CALL = 'postern-keep';
/** The challenge page takes the same one. */
const PASS_LOCK = 'postern-pass';
/** Not the lock for work, which a challenge page would then have to wait for. */
const LINE_LOCK = 'postern-line';
const INPUTS = ['keydown', 'input', 'pointerdown', 'pointermove', 'wheel'];
const REFUSALS = [401, 429, 503];

let failedImports = 0;

async function fill(signal: AbortSignal, maxSeconds: number): Promise<Outcome> {
  if (typeof WebAssembly === 'undefined') return 'unable';
  const { solver, worker } = POSTERN_FILES;
  // A browser remembers that an address failed to import.
  const url = location.origin + solver + (failedImports > 0 ? `?${failedImports}` : '');
  const { fillPass }: typeof Solver = await import(/* webpackIgnore: true */ url).catch((error) => {
    failedImports += 1;
    throw error;
  });
  return (await alone(PASS_LOCK, () => fillPass(worker, signal, maxSeconds))) ?? 'done';
}

/** Does nothing while another tab is at it, since both have the one pass. */
async function alone<Result>(lock: string, run: () => Promise<Result>): Promise<Result | null> {
  if (!navigator.locks) return run();
  return navigator.locks.request(lock, { ifAvailable: true }, (held) => held && run());
}

function start(): void {
  // A copy that is running already answers, so no global is needed to find it.
  if (!dispatchEvent(new Event(ROLL_CALL, { cancelable: true }))) return;
  addEventListener(ROLL_CALL, (event) => event.preventDefault());
  if (!navigator.cookieEnabled) return;

  const work = new BackgroundWork(fill);
  const keeper = new Keeper({
    ask: askGate,
    isHidden: () => document.hidden,
    mayWork: work.isReady,
    work: work.run,
    wait: (signal) => alone(LINE_LOCK, () => waitInLine(signal, () => {})).catch(() => {}),
  });
  const quietly = { capture: true, passive: true };
  for (const type of INPUTS) addEventListener(type, () => keeper.noteInput(), quietly);
  // Not captured, or every field that gets the focus would count.
  for (const type of ['focus', 'online']) addEventListener(type, () => keeper.noteFocus());
  document.addEventListener('visibilitychange', () => keeper.noteFocus());
  keeper.start();

  new PerformanceObserver((list) => {
    const entries = list.getEntries() as PerformanceResourceTiming[];
    for (const { name, duration, responseStatus } of entries) {
      const isForSite = name.startsWith(`${location.origin}/`) && !name.includes(GATE_PREFIX);
      if (isForSite) keeper.noteRequest(duration, REFUSALS.includes(responseStatus));
    }
  }).observe({ type: 'resource' });
}

try {
  start();
} catch {
  // The page works without it, and its own error reports should not hear of this.
}
