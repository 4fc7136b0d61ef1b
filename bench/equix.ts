import { solve, verify } from '../sdk-ts/equix/index.js';
import { Runtime } from '../wasm-core/pkg/solver/solver.js';
import { inBaseline } from './baseline.js';
import { withFirefoxSolver } from './browser/firefox-solver.js';
import {
  type Contender,
  cpuSecondsEach,
  elapsedSecondsEach,
  type Result,
  race,
} from './measure.js';
import { freshChallenges, timeArti, timeTunedSolver } from './native-equix.js';
import { solveInWorker } from './worker-solves.js';

/** About the work of two tokens at the default price. The worker's start counts against it. */
const SOLVES = 200;
const VERIFICATIONS = 2000;
const SOLVE_TARGET = 0.55;
const OVER_BASELINE_TARGET = 1.15;
const WIDE_TARGET = 0.7;
const TWO_WORKERS_TARGET = 1.7;
const VERIFY_TARGET = 3.5;

export const artiSolves: Contender = async () =>
  timeArti(
    'solve',
    freshChallenges(SOLVES).map((challenge) => [challenge]),
  );

const tunedSolves: Contender = async () => timeTunedSolver(freshChallenges(SOLVES));

export async function* solvingInNode(): AsyncGenerator<Result> {
  const baseline: { solveInWorker(count: number): Promise<void> } = await import(
    inBaseline('bench/worker-solves.js')
  );
  const inWorker =
    (runtime?: Runtime): Contender =>
    () =>
      cpuSecondsEach(SOLVES, () => solveInWorker(SOLVES, runtime));
  const oneByOne: Contender = () =>
    cpuSecondsEach(SOLVES, async () => {
      for (const challenge of freshChallenges(SOLVES)) await solve(challenge);
    });

  yield await race(
    'Solve in Node, in a worker, against Arti',
    inWorker(),
    artiSolves,
    SOLVE_TARGET,
  );
  yield await race(
    'Solve in Node, in a worker, against the baseline',
    inWorker(),
    () => cpuSecondsEach(SOLVES, () => baseline.solveInWorker(SOLVES)),
    OVER_BASELINE_TARGET,
  );
  yield await race('Solve in Node, by `solve()`, against Arti', oneByOne, artiSolves, SOLVE_TARGET);
  yield await race(
    'Solve in Node, interpreted, against Arti',
    inWorker(Runtime.Interpreted),
    artiSolves,
  );
  yield await race(
    'Solve in Node, one token over two new workers, against Arti',
    () =>
      cpuSecondsEach(SOLVES / 2, () =>
        Promise.all([solveInWorker(SOLVES / 4), solveInWorker(SOLVES / 4)]),
      ),
    artiSolves,
  );
  yield await twoAgainstOne('Node', solveInWorker);
}

export async function* solvingInFirefox(): AsyncGenerator<Result> {
  for (const isWide of [false, true]) {
    const engine = isWide ? 'Firefox with wide arithmetic' : 'Firefox';
    yield* await withFirefoxSolver(isWide, async (firefox) => {
      const against = (name: string, peer: Contender, target?: number): Promise<Result> =>
        race(`Solve in ${engine}, against ${name}`, () => firefox.time(SOLVES), peer, target);
      const baseline: Contender = () => firefox.time(SOLVES, 'solveInBaseline');
      return [
        await against('Arti', artiSolves, isWide ? WIDE_TARGET : SOLVE_TARGET),
        await against('the baseline', baseline, OVER_BASELINE_TARGET),
        ...(isWide ? [] : [await twoAgainstOne(engine, firefox.solveInWorker)]),
      ];
    });
  }
}

export async function* solvingNatively(): AsyncGenerator<Result> {
  yield await race("An attacker's tuned native solver, against Arti", tunedSolves, artiSolves);
}

function twoAgainstOne(
  engine: string,
  worker: (count: number) => Promise<unknown>,
): Promise<Result> {
  return race(
    `Solve in ${engine}, two Workers against one (elapsed)`,
    () => elapsedSecondsEach(2 * SOLVES, () => Promise.all([worker(SOLVES), worker(SOLVES)])),
    () => elapsedSecondsEach(SOLVES, () => worker(SOLVES)),
    TWO_WORKERS_TARGET,
  );
}

export async function* verifying(): AsyncGenerator<Result> {
  // A program generated for each check, from far more than a branch predictor could learn.
  const cases: [Uint8Array, Uint8Array][] = [];
  for (const challenge of freshChallenges(VERIFICATIONS)) {
    const [solution] = await solve(challenge);
    if (solution) cases.push([challenge, solution]);
  }

  const ours: Contender = () =>
    cpuSecondsEach(cases.length, async () => {
      for (const [challenge, solution] of cases) {
        if ((await verify(challenge, solution)) !== 'ok') throw new Error('a solution was refused');
      }
    });
  const artiAtItsBest: Contender = async () =>
    Math.min(timeArti('verify-compiled', cases), timeArti('verify-interpreted', cases));
  yield await race('Verify in Node, against Arti', ours, artiAtItsBest, VERIFY_TARGET);
}
