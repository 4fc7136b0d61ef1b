/** A filled table in this process, on one thread, and lookups in it. */

import { randomBytes, randomInt } from 'node:crypto';
import { compileAsset } from '../../sdk-ts/common/webassembly.js';
import { loadQueries } from '../../sdk-ts/lookup/lattice/retrieve.js';
import { requireAddon } from '../../service-node/common/native.js';
import { Query } from '../../wasm-core/pkg/query/query.js';
import init, { Table } from '../../wasm-core/pkg/table/table.js';
import { cpuSecondsEach } from '../measure.js';
import { keyOf, type Profile, recordOf } from './profiles.js';

export const BUILDS = ['native', 'WebAssembly'] as const;
export type Build = (typeof BUILDS)[number];

const LOOKUPS_PER_ROUND = 10;

export class FilledTable {
  /** Up and down, in the last lookup. */
  bytes = 0;
  readonly #table: Table;
  readonly #profile: Profile;

  private constructor(table: Table, profile: Profile) {
    this.#table = table;
    this.#profile = profile;
  }

  static async of(profile: Profile, build: Build): Promise<FilledTable> {
    await loadQueries();
    const url = new URL('../../wasm-core/pkg/table/table_bg.wasm', import.meta.url);
    if (build === 'WebAssembly') await init({ module_or_path: await compileAsset(url) });
    const { segments, records } = profile;
    const empty = new (build === 'native' ? requireAddon().Table : Table)(segments, records);
    for (let at = 0; at < records; at++) empty.stage(keyOf(at), recordOf(profile, at));
    return new FilledTable(empty.laidOut(randomBytes(32)), profile);
  }

  /** Whole lookups, each checked. Only one side's part is timed. */
  async lookUp(side: 'client' | 'server', atOnce = 1): Promise<number> {
    const [table, profile] = [this.#table, this.#profile];
    const seconds = { client: 0, server: 0 };
    async function timed<Value>(who: typeof side, work: () => Value): Promise<Value> {
      let value: Value | undefined;
      seconds[who] += await cpuSecondsEach(LOOKUPS_PER_ROUND * atOnce, () => {
        value = work();
      });
      return value as Value;
    }
    for (let done = 0; done < LOOKUPS_PER_ROUND; done++) {
      const layout = table.layout();
      const numbers = Array.from({ length: atOnce }, () => randomInt(profile.records));
      const keys = numbers.map(keyOf);
      const queries = await timed('client', () =>
        keys.map((key) => new Query(layout, key, randomBytes(32))),
      );
      const requests = await timed('client', () => queries.map((query) => query.request()));
      const responses = await timed('server', () => table.answer(requests));
      for (const [index, number] of numbers.entries()) {
        const response = responses[index] ?? new Uint8Array();
        const finish = () => queries[index]?.finish(profile.segments, response);
        const found = await timed('client', finish);
        if (!found || !recordOf(profile, number).equals(found)) {
          throw new Error('a lookup went wrong');
        }
        this.bytes = (requests[index]?.length ?? 0) + response.length;
      }
    }
    return seconds[side];
  }
}
