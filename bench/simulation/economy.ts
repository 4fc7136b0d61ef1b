/** Attackers who pay, and what a newcomer has to wait to outbid them. */

import type { Holder } from '../../service-node/gate/policy/job.js';
import { DEFAULTS } from '../../service-node/gate/settings/schema.js';
import { EFFORT_PER_SECOND } from '../../service-node/gate/solver-speeds.js';
import { quantile } from '../measure.js';
import { newPass, SimulatedGate } from './gate.js';
import { visitors } from './visitors.js';

export interface Strategy {
  target: string;
  /** It saves up, and spends for `onSeconds` in each `everySeconds`. */
  pulse?: { onSeconds: number; everySeconds: number };
  /** It puts only what one request costs on a pass, or else what a page does. */
  isFrugal?: boolean;
}

export const STRATEGIES = {
  steady: { target: '/article' },
  'just above the rate': { target: '/article', isFrugal: true },
  'short pulses': {
    target: '/article',
    pulse: { onSeconds: 10, everySeconds: 40 },
    isFrugal: true,
  },
  'long pulses': {
    target: '/article',
    pulse: { onSeconds: 60, everySeconds: 300 },
    isFrugal: true,
  },
  'half the time': { target: '/article', pulse: { onSeconds: 300, everySeconds: 600 } },
  'slowest page': { target: '/slow', isFrugal: true },
  'slowest query': { target: '/article?slow', isFrugal: true },
} satisfies Record<string, Strategy>;

/** Enough to keep the queue deep. More would only wait. */
const MAX_PASSES = 600;
const STEP_MS = 50;

/** Tokens a second. Work that is paid straight into a pass always costs the floor price. */
export function incomeOf(cores: number, hasStock = false): number {
  const daysOfStock = hasStock ? 24 / 2 : 0;
  return ((1 + daysOfStock) * cores * EFFORT_PER_SECOND.attackerCore) / DEFAULTS.priceFloor;
}

/** Spends `income` as fast as the gate takes it, and floods without tokens too. */
export function attack(gate: SimulatedGate, income: number, strategy: Strategy): void {
  const { simulator, policy } = gate;
  const { target, pulse, isFrugal } = strategy;
  gate.traffic(150, () => ({ target: '/article', kind: 'page' }));
  gate.traffic(20, () => ({ target: '/article', kind: 'other' }));
  const idle: Holder[] = [];
  let [purse, busy] = [0, 0];
  const isOn = (): boolean =>
    !pulse || (simulator.now / 1000) % pulse.everySeconds < pulse.onSeconds;

  /** A page's price covers some files too, and it takes them all. */
  const use = (pass: Holder, kind: 'page' | 'file'): void =>
    gate.ask({ target, kind, pass }, (outcome) => {
      const { balance } = pass;
      const isCovered = (balance.pageAt(simulator.now)?.requestsLeft ?? 0) > 0;
      const canGoOn = isCovered || balance.tokens > priceOf('file');
      if (outcome === 'answered' && isOn() && canGoOn) return use(pass, 'file');
      busy -= 1;
      if (!balance.isUsedUp) idle.push(pass);
    });
  const priceOf = (kind: 'page' | 'file'): number => {
    const page = policy.need('work', target);
    const ordinary = policy.need('work', '/article');
    return kind === 'page' ? page : page - 0.9 * ordinary;
  };

  let allowed = 0;
  simulator.repeat(
    () => STEP_MS,
    () => {
      purse += (income * STEP_MS) / 1000;
      if (!isOn()) return;
      // What it has saved is spread over the pulse.
      const factor = pulse ? pulse.everySeconds / pulse.onSeconds : 1;
      allowed = Math.min(purse, allowed + (factor * income * STEP_MS) / 1000);
      while (busy < MAX_PASSES) {
        const kind = isFrugal ? 'file' : 'page';
        const pass = idle.at(-1) ?? newPass('work', 0);
        const wanted = Math.max(1e-6, priceOf(kind));
        const tokens = Math.max(0, Math.ceil(wanted - pass.balance.tokens));
        if (tokens > allowed) break;
        idle.pop();
        pass.balance.add(tokens);
        [purse, allowed, busy] = [purse - tokens, allowed - tokens, busy + 1];
        use(pass, kind);
      }
    },
  );
}

export interface Figures {
  /** A newcomer's wait for a page of ten requests, in seconds. */
  median: number;
  p95: number;
  /** Members' p99 as a multiple of a calm day's. */
  members: number;
}

const MEMBERS_A_SECOND = 10;
const SETTLING_SECONDS = 300;
const PATIENCE_SECONDS = 900;

export function siege(income: number, strategy: Strategy, seconds: number, seed = 1): Figures {
  const gate = new SimulatedGate(seed);
  const { simulator } = gate;
  const asMember = () => ({ target: '/article', kind: 'page', pass: newPass('member') }) as const;
  const calm = gate.traffic(MEMBERS_A_SECOND, asMember);
  simulator.pass(SETTLING_SECONDS);
  calm.stop();
  attack(gate, income, strategy);
  simulator.pass(SETTLING_SECONDS);

  const members = gate.traffic(MEMBERS_A_SECOND, asMember);
  const patienceMs = 1000 * PATIENCE_SECONDS;
  const newcomers = visitors(gate, 0.2, { visitor: 'newcomer', files: 9, patienceMs });
  simulator.pass(seconds);
  newcomers.stop();
  while (newcomers.times.length < newcomers.arrived()) simulator.pass(10);
  const lost = Object.entries(members.outcomes).filter(([outcome]) => outcome !== 'answered');
  const latencies = members.latencies.concat(...lost.map(([, n]) => Array(n).fill(Infinity)));
  return {
    median: quantile(newcomers.times, 0.5) / 1000,
    p95: quantile(newcomers.times, 0.95) / 1000,
    members: quantile(latencies, 0.99) / quantile(calm.latencies, 0.99),
  };
}
