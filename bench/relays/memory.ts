/** A running relay's memory with one session through it, and with very many. */

import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { reservePort } from '../../e2e/support/ports.js';
import { loadHornet, type Session } from '../../sdk-ts/relay/module.js';
import { systemClock } from '../../service-node/common/clock.js';
import { makeCard, signCards } from '../../service-node/relay/cards.js';
import { readSecret } from '../../service-node/relay/secret.js';
import type { Result } from '../measure.js';
import { type Neighbour, startNeighbour } from './neighbour.js';

const SESSIONS = 100_000;
const BATCH = 100;
/** A relay that kept even each session's key would be over it. */
const KEY_BYTES = 16;

export async function* memory(): AsyncGenerator<Result> {
  const folder = await mkdtemp(join(tmpdir(), 'postern-bench-'));
  async function enrol(name: string) {
    const [data, port] = [join(folder, name), await reservePort()];
    const card = await makeCard(
      data,
      { url: `http://127.0.0.1:${port}/`, family: name },
      systemClock(),
    );
    return { data, card, listen: { host: '127.0.0.1', port }, secret: await readSecret(data) };
  }
  const [{ data, card, listen }, own] = [await enrol('relay'), await enrol('neighbour')];
  const list = join(folder, 'list');
  const signing = { key: join(folder, 'key'), out: list, days: 1 };
  const { signer } = await signCards([card, own.card], signing, systemClock());
  const settings = JSON.stringify({ data, listen, list, signer, price: 1, setupsPerSecond: 1e6 });

  const neighbour = await startNeighbour(await loadHornet(), own, card);
  const program = new URL('./measured-relay.js', import.meta.url);
  const relay = fork(program, [settings], { execArgv: ['--expose-gc'] });
  try {
    await once(relay, 'message');
    yield* compare(neighbour, async () => {
      relay.send('measure');
      return (await once(relay, 'message'))[0];
    });
  } finally {
    relay.kill();
    await neighbour.close();
    await rm(folder, { recursive: true });
  }
}

async function* compare(
  neighbour: Neighbour,
  measure: () => Promise<NodeJS.MemoryUsage>,
): AsyncGenerator<Result> {
  const [first] = (await neighbour.setUp(1)) as [Session];
  const idle = await measure();
  // Traffic alone fills the replay filter's pages and the engine's young heap.
  for (let sent = 0; sent < SESSIONS; sent += BATCH) await neighbour.use(Array(BATCH).fill(first));
  const busy = await measure();

  for (let count = 1; count < SESSIONS; count += BATCH) {
    const sessions = await neighbour.setUp(Math.min(BATCH, SESSIONS - count));
    await neighbour.use(sessions);
    for (const session of sessions) session.free();
  }
  const many = await measure();
  // The oldest still works, so all were alive at once.
  await neighbour.use([first]);

  const inUse = ({ heapUsed, external }: NodeJS.MemoryUsage): number => heapUsed + external;
  const each = (inUse(many) - inUse(idle)) / SESSIONS;
  yield {
    ...row('Memory in use with 100,000 sessions, against 1', inUse(many), inUse(idle)),
    target: { text: `under ${KEY_BYTES} bytes`, met: each < KEY_BYTES },
  };
  yield row('Resident memory, against 1 session with 100,000 packets', many.rss, busy.rss);
  yield row('Resident memory, against 1 idle session', many.rss, idle.rss);
}

function row(name: string, many: number, one: number): Result {
  const inMegabytes = (bytes: number): string => `${(bytes / 1e6).toFixed(2)} MB`;
  const outcome = `${((many - one) / SESSIONS).toFixed(1)} bytes a session`;
  return { name, ours: inMegabytes(many), peer: inMegabytes(one), outcome };
}
