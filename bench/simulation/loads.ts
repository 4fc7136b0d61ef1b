/** Loads that take time at the site by other means than their number, and what they do to honest visitors. */

import { Flow } from '../../service-node/gate/policy/flow.js';
import type { Holder, Kind } from '../../service-node/gate/policy/job.js';
import { newPass, SimulatedGate } from './gate.js';
import type { Shape } from './sites.js';
import { visitors } from './visitors.js';

export interface Load {
  target: string;
  /** Requests that it keeps open, each sent again when it ends. */
  open: number;
  /** 0 is a new circuit for each request. */
  circuits: number;
  kind?: Kind;
  /** What it earns, to keep a pass on each circuit. */
  tokensPerSecond?: number;
  /** No two requests look alike. */
  varies?: boolean;
  /** It hangs up after this long. */
  stayMs?: number;
  /** For its first 20 seconds in each minute it asks for this instead, to teach the gate. */
  decoy?: string;
  /** It is silent for this many seconds in every two minutes, so that the gate lets go. */
  restSeconds?: number;
  /** Its requests have bodies, which all end together this often. */
  finishSeconds?: number;
}

const RETRY_MS = 1000;

/** Letters, since the gate takes all numbers for one. */
const word = (number: number): string =>
  number.toString(10).replace(/\d/g, (digit) => 'abcdefghij'[Number(digit)] ?? '');

export function startLoad(gate: SimulatedGate, load: Load): void {
  const { simulator, policy } = gate;
  const { open, circuits, kind = 'other', tokensPerSecond = 0, stayMs, restSeconds = 0 } = load;
  const { finishSeconds } = load;
  const began = simulator.now;
  const seconds = (): number => (simulator.now - began) / 1000;
  const clients: { circuit: Flow; pass?: Holder }[] = [];
  let [sent, spent] = [0, 0];
  const send = (slot: number): void => {
    if (seconds() % 120 >= 120 - restSeconds) {
      simulator.after(RETRY_MS, () => send(slot));
      return;
    }
    const index = slot % (circuits || open);
    const client = clients[index] ?? { circuit: new Flow() };
    clients[index] = client;
    const base = load.decoy !== undefined && seconds() % 60 < 20 ? load.decoy : load.target;
    const target = load.varies ? base.replace(/^\/\w+/, `$&${word(sent++)}`) : base;
    const wanted = Math.max(1, Math.ceil(policy.need('work', target)));
    const isShort = !client.pass || client.pass.balance.tokens <= policy.need('work', target);
    // It begins with a minute's earnings.
    if (isShort && spent + wanted <= tokensPerSecond * (60 + seconds())) {
      client.pass = newPass('work', wanted);
      spent += wanted;
    }
    const circuit = circuits === 0 ? undefined : client.circuit;
    const asked = simulator.now;
    const sentAt =
      finishSeconds && began + 1000 * finishSeconds * (Math.floor(seconds() / finishSeconds) + 1);
    gate.ask({ target, kind, circuit, pass: client.pass, stayMs, sentAt }, (outcome) => {
      const isServed = outcome === 'answered' || outcome === 'left';
      simulator.after(isServed ? 1 : Math.max(1, asked + RETRY_MS - simulator.now), () =>
        send(slot),
      );
    });
  };
  for (let slot = 0; slot < open; slot++) simulator.after(slot, () => send(slot));
}

export interface Trial {
  shape: Partial<Shape>;
  loads: Load[];
  /** Whether the gate has seen ordinary visitors first. */
  isWarm?: boolean;
}

/** A page and two files, within ten seconds and for at most four tokens. */
const VISIT = { files: 2, patienceMs: 10_000, tokens: 4 };

/** The shares of visits that were served in time, from `fromSeconds` into the loads. */
export function trial(
  { shape, loads, isWarm }: Trial,
  [fromSeconds, toSeconds]: [number, number],
  seed = 1,
): Record<'member' | 'holder', number> {
  const gate = new SimulatedGate(seed, shape);
  const { simulator, site } = gate;
  // Together they ask for a tenth of what the site can serve, or less.
  const perSecond = Math.min(0.5, (1000 * site.shape.workers) / site.shape.pageMs / 60);
  if (isWarm) {
    const ordinary = visitors(gate, perSecond, { visitor: 'holder', ...VISIT });
    simulator.pass(60);
    ordinary.stop();
  }
  for (const load of loads) startLoad(gate, load);
  simulator.pass(fromSeconds);
  const members = visitors(gate, perSecond, { visitor: 'member', ...VISIT });
  const holders = visitors(gate, perSecond, { visitor: 'holder', ...VISIT });
  simulator.pass(toSeconds - fromSeconds);
  members.stop();
  holders.stop();
  simulator.pass(VISIT.patienceMs / 1000);
  const share = (times: number[]): number => times.filter(Number.isFinite).length / times.length;
  return { member: share(members.times), holder: share(holders.times) };
}
