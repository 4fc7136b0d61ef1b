/** What an introduction costs the service, tor and gate together, if it is refused and if not. */

import { randomBytes } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  connectThrough,
  type JoinedTor,
  supplyIntroductions,
} from '../../e2e/support/patched-tor.js';
import { poll } from '../../sdk-ts/common/async.js';
import { compactToken } from '../../sdk-ts/wire/compact-token.js';
import { parseToken } from '../../sdk-ts/wire/token.js';
import { duration, median, type Result } from '../measure.js';
import { openMint } from '../siege/mint.js';
import { onStage, type Stage } from './stage.js';

const ROUNDS = 5;
const EACH_ROUND = 100;
const SETTLE_MS = 1000;
const PAPERS_RATIO = 47;

/** CPU seconds for one introduction. */
interface Cost {
  tor: number;
  gate: number;
}

export function introductionCosts(): AsyncGenerator<Result> {
  return onStage(async function* (stage) {
    const mint = await openMint(stage.gateData, stage.onion);
    const gate = await stage.startGate('--mode', 'siege', '--intro-rate', '0');
    let carried: Uint8Array[] = [];

    const rounds: Record<'accepted' | 'spent' | 'forged' | 'no', Cost>[] = [];
    while (rounds.length <= ROUNDS) {
      // A new one each round, since it comes to hold refusals against the introduction points.
      const client = await stage.joinClient('MaxClientCircuitsPending 1024');
      await supplyIntroductions(client, () => carried.pop());
      const measure = (data: Uint8Array[], accepted: number): Promise<Cost> => {
        carried = [...data];
        return costOf(stage, client, gate.pid ?? 0, accepted);
      };
      const tokens = mint
        .tokens(EACH_ROUND)
        .map((it) => compactToken(parseToken(Buffer.from(it, 'base64url'))));
      const forgeries = tokens.map((it) => Buffer.concat([it.subarray(0, 3), randomBytes(96)]));
      rounds.push({
        accepted: await measure(tokens, EACH_ROUND),
        spent: await measure(tokens, 0),
        forged: await measure(forgeries, 0),
        no: await measure([], 0),
      });
      await client.stop();
    }
    // The first warmed up.
    rounds.shift();

    const described = (costs: Cost[]): string => {
      const part = (of: (cost: Cost) => number): string => duration(median(costs.map(of)));
      return `${part(total)} (tor ${part(({ tor }) => tor)}, gate ${part(({ gate }) => gate)})`;
    };
    for (const kind of ['no', 'forged', 'spent'] as const) {
      const ratios = rounds.map((round) => total(round.accepted) / total(round[kind]));
      const spread = `${Math.min(...ratios).toFixed(1)} to ${Math.max(...ratios).toFixed(1)}`;
      yield {
        name: `Refuse an introduction with ${kind === 'no' ? kind : `a ${kind}`} token, against accepting one`,
        ours: described(rounds.map((round) => round[kind])),
        peer: described(rounds.map((round) => round.accepted)),
        outcome: `${median(ratios).toFixed(1)}× (${spread}); Onion Pass: ${PAPERS_RATIO}×`,
      };
    }
  });
}

const total = ({ tor, gate }: Cost): number => tor + gate;

/** All that the two processes use from the start of a burst until a second after it. */
async function costOf(
  { service, onion }: Stage,
  client: JoinedTor,
  gatePid: number,
  accepted: number,
): Promise<Cost> {
  const read = (): Cost => ({ tor: cpuSeconds(service.pid), gate: cpuSeconds(gatePid) });
  const counts = (): Promise<number[]> =>
    Promise.all(['tor_hs_intro_num_total', 'tor_hs_rdv_num_total'].map(service.metric));
  // Watched at the client, so that watching costs the service nothing.
  const acknowledged = new Set<string>();
  const unsubscribe = await client.control.subscribe('CIRC_MINOR', ([line]) => {
    const [, id] = /^CIRC_MINOR (\d+) .* HS_STATE=HSCI_DONE /.exec(line?.text ?? '') ?? [];
    if (id) acknowledged.add(id);
  });

  const [countsBefore, attempts] = [await counts(), new AbortController()];
  setMaxListeners(0, attempts.signal);
  // A client is slow to send so many. The service is paused meanwhile, and gets them as one burst.
  process.kill(service.pid, 'SIGSTOP');
  const connections = Promise.allSettled(
    Array.from({ length: EACH_ROUND }, () =>
      connectThrough(client.socksPort, onion, attempts.signal),
    ),
  );
  const sent = poll(() => acknowledged.size >= EACH_ROUND, AbortSignal.timeout(50_000));
  const before = await sent.then(read).finally(() => process.kill(service.pid, 'SIGCONT'));
  if (accepted > 0) await connections;
  await sleep(SETTLE_MS);
  const after = read();

  attempts.abort();
  await unsubscribe();
  const had = (await counts()).map((count, at) => count - (countsBefore[at] ?? 0));
  if (String(had) !== String([EACH_ROUND, accepted])) {
    throw new Error(`tor counted ${had.join(' introductions and ')} rendezvous circuits`);
  }
  await sleep(SETTLE_MS);
  const each = (of: keyof Cost): number => (after[of] - before[of]) / EACH_ROUND;
  return { tor: each('tor'), gate: each('gate') };
}

/** Of all its threads, to the nanosecond. */
function cpuSeconds(pid: number): number {
  const onCpu = (task: string): number =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8'), 10);
  return readdirSync(`/proc/${pid}/task`).reduce((sum, task) => sum + onCpu(task), 0) / 1e9;
}
