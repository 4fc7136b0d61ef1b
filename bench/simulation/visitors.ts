/** Honest visitors, each of whom wants one whole page. */

import { Flow } from '../../service-node/gate/policy/flow.js';
import type { Holder } from '../../service-node/gate/policy/job.js';
import { DEFAULTS } from '../../service-node/gate/settings/schema.js';
import { EFFORT_PER_SECOND } from '../../service-node/gate/solver-speeds.js';
import { newPass, type SimulatedGate } from './gate.js';

export const SOLVE_MS = (1000 * DEFAULTS.priceFloor) / EFFORT_PER_SECOND.browserOnTwoCores;

/** A `newcomer` solves on the challenge page. The others have tokens. */
export type Visitor = 'member' | 'holder' | 'newcomer';

export interface Visit {
  visitor: Visitor;
  files: number;
  patienceMs: number;
  /** The most that a member or a holder spends. */
  tokens?: number;
}

const PAGE = '/article';

/** Calls back with the milliseconds from arrival to the last file, or infinity. */
export function view(gate: SimulatedGate, visit: Visit, done: (ms: number) => void): void {
  const { simulator, policy } = gate;
  const { visitor, files, patienceMs, tokens = Infinity } = visit;
  const [arrived, circuit] = [simulator.now, new Flow()];
  let pass: Holder | undefined;
  let [spent, isOver] = [0, false];
  const finish = (ms: number): void => {
    if (!isOver) done(ms);
    isOver = true;
  };
  simulator.after(patienceMs, () => finish(Infinity));

  /** As the clients do: one token's worth, and then more while the gate says that some are lacking. */
  const pay = (instalment: number): void => {
    if (spent >= tokens) finish(Infinity);
    if (isOver) return;
    simulator.after(visitor === 'newcomer' ? instalment * SOLVE_MS : 0, () => {
      pass ??= newPass(visitor === 'member' ? 'member' : 'work', 0);
      pass.balance.add(instalment);
      spent += instalment;
      const lacking = Math.ceil(policy.need(pass.queueClass, PAGE) - pass.balance.tokens);
      if (lacking <= 0 || spent >= tokens) return navigate();
      pay(visitor === 'newcomer' ? Math.min(64, Math.ceil(lacking / 4)) : 1);
    });
  };

  const navigate = (): void =>
    gate.ask({ target: PAGE, kind: 'page', circuit, pass }, (outcome) => {
      if (outcome === 'answered') fetchFiles();
      else if (outcome === 'token-needed' || outcome === 'pass-used-up') pay(1);
      else finish(Infinity);
    });

  const fetchFiles = (): void => {
    let left = files;
    for (let file = 0; file < files; file++) {
      gate.ask({ target: `/file/${file}`, kind: 'file', circuit, pass }, (outcome) => {
        if (outcome !== 'answered') finish(Infinity);
        else if (--left === 0) finish(simulator.now - arrived);
      });
    }
  };
  navigate();
}

/** The times of visitors who come at random, until `stop`. */
export function visitors(
  gate: SimulatedGate,
  perSecond: number,
  visit: Visit,
): { times: number[]; arrived(): number; stop(): void } {
  const times: number[] = [];
  let arrived = 0;
  const stop = gate.simulator.atRate(perSecond, () => {
    arrived += 1;
    view(gate, visit, (ms) => times.push(ms));
  });
  return { times, arrived: () => arrived, stop };
}
