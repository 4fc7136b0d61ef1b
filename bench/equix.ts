import { solve, verify } from '../sdk-ts/equix/index.js';
import { Runtime } from '../wasm-core/pkg/solver/solver.js';
import { freshChallenges, timeArti } from './arti.js';
import { withFirefoxSolver } from './browser/firefox-solver.js';
import {
  type Contender,
  cpuSecondsEach,
  elapsedSecondsEach,
  type Result,
  race,
} from './measure.js';
import { solveInWorker } from './worker-solves.js';

/** About the work of two tokens at the default price. The worker's start counts against it. */
const SOLVES = 200;
const VERIFICATIONS = 2000;
const SOLVE_TARGET = 0.55;
const TWO_WORKERS_TARGET = 1.7;
const VERIFY_TARGET = 3.5;

export const artiSolves: Contender = async () =>
  timeArti(
    'solve',
    freshChallenges(SOLVES).map((challenge) => [challenge]),
  );

export async function* solving(): AsyncGenerator<Result> {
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
  yield* await withFirefoxSolver(async (firefox) => [
    await race(
      'Solve in Firefox, in a Worker, against Arti',
      () => firefox.time(SOLVES),
      artiSolves,
      SOLVE_TARGET,
    ),
    await twoAgainstOne('Firefox', firefox.solveInWorker),
  ]);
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
