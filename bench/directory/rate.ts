/** How many lookups a second a directory answers, against the baseline with the same records. */

import { randomBytes } from 'node:crypto';
import { cp } from 'node:fs/promises';
import { Pool } from 'undici';
import { loadQueries } from '../../sdk-ts/lookup/lattice/retrieve.js';
import { DIRECTORY_ROUTES, queryRoute, SEGMENTS } from '../../sdk-ts/wire/directory.js';
import { Query } from '../../wasm-core/pkg/query/query.js';
import { inBaseline } from '../baseline.js';
import { type Contender, elapsedSecondsEach, type Result, race } from '../measure.js';
import { type Sample, Stage } from './stage.js';

const TIMES_BASELINE = 2.5;
const LOOKUPS_PER_CLIENT = 10;
/** In the busiest hour that the paper on PIR for onion services reports. */
const BUSIEST_HOUR = 213;

export async function* lookupRate(ours: Stage): AsyncGenerator<Result> {
  await loadQueries();
  const earlier = await Stage.create();
  try {
    await ours.stop();
    await cp(ours.data, earlier.data, { recursive: true });
    await ours.start();
    await earlier.start([], inBaseline('service-node/cli/main.js'));
    const title = 'A lookup among many, 1,702 records, against the baseline (elapsed)';
    const contenders = [await load(ours, ours.samples), await load(earlier, ours.samples)] as const;
    const result = await race(title, ...contenders, TIMES_BASELINE);
    yield result;
    const rate = 1000 / Number.parseFloat(result.ours);
    yield {
      name: "Lookups a second, against the paper's busiest hour",
      ours: rate.toFixed(0),
      peer: `${BUSIEST_HOUR}`,
      outcome: `${(rate / BUSIEST_HOUR).toFixed(2)}×`,
    };
  } finally {
    await earlier.remove();
  }
}

/** One client for each sample. Each repeats a query, since clients share the directory's cores. */
async function load({ url }: Stage, samples: Sample[]): Promise<Contender> {
  const pool = new Pool(url);
  async function ask(path: string, body?: Uint8Array): Promise<Buffer> {
    const reply = await pool.request({ path, method: body ? 'POST' : 'GET', body: body ?? null });
    return Buffer.from(await reply.body.arrayBuffer());
  }
  const layout = await ask(DIRECTORY_ROUTES.layout);
  const path = queryRoute(layout);
  const clients = await Promise.all(
    samples.map(async ({ blindedKey }) => {
      const query = new Query(layout, blindedKey, randomBytes(32));
      const request = query.request();
      const response = await ask(path, request);
      if (!query.finish(SEGMENTS, response)) throw new Error('a lookup found nothing');
      return async (): Promise<void> => {
        for (let done = 0; done < LOOKUPS_PER_CLIENT; done++) {
          if (!response.equals(await ask(path, request))) throw new Error('a lookup went wrong');
        }
      };
    }),
  );
  const lookups = clients.length * LOOKUPS_PER_CLIENT;
  return () => elapsedSecondsEach(lookups, () => Promise.all(clients.map((run) => run())));
}
