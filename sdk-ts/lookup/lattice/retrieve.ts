/** The exchange with a lattice directory. Nothing in it depends on the keys, or on what the table holds. */

import init, { Query } from '../../../wasm-core/pkg/query/query.js';
import { lazy } from '../../common/async.js';
import { compileAsset } from '../../common/webassembly.js';
import { malformed, messageOf, PosternError } from '../../errors.js';
import { type Bytes, equalPublic, randomBytes } from '../../wire/bytes.js';
import { DIRECTORY_ROUTES, LAYOUT_BYTES, RESPONSE_BYTES, SEGMENTS } from '../../wire/directory.js';
import {
  type DirectoryClient,
  NO_REUSE,
  refusalIn,
  type UndecodedAnswer,
} from '../directory-client.js';

/** The table may be laid out anew between our two requests. */
const ATTEMPTS = 3;

export const loadQueries = lazy(async () => {
  const url = new URL('../../../wasm-core/pkg/query/query_bg.wasm', import.meta.url);
  await init({ module_or_path: await compileAsset(url) });
});

/** One query for each key. */
export async function retrieve(
  directory: DirectoryClient,
  keys: Uint8Array[],
): Promise<UndecodedAnswer[]> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const layout = await directory.read(DIRECTORY_ROUTES.layout);
    const queries = keys.map((key) => startQuery(layout, key));

    let answers: UndecodedAnswer[] | undefined;
    try {
      answers = await sendAll(directory, layout, queries);
      if (answers) return answers;
    } finally {
      if (!answers) for (const query of queries) query.free();
    }
  }
  throw new PosternError('directory-refused', `${directory.origin.host} keeps changing its table`);
}

function startQuery(layout: Uint8Array, key: Uint8Array): Query {
  try {
    return new Query(layout, key, randomBytes(32));
  } catch (error) {
    throw malformed(messageOf(error));
  }
}

/** Undefined if the layout is out of date. */
async function sendAll(
  directory: DirectoryClient,
  layout: Uint8Array,
  queries: Query[],
): Promise<UndecodedAnswer[] | undefined> {
  const answers: UndecodedAnswer[] = [];
  for (const query of queries) {
    const headers = query === queries.at(-1) ? NO_REUSE : {};
    const request = query.request() as Bytes;
    const reply = await directory.ask(DIRECTORY_ROUTES.query, request, { headers });
    if (refusalIn(reply) === 'query-length') return undefined;
    if (reply.status !== 200) throw directory.refused(reply);
    if (reply.body.length !== RESPONSE_BYTES) throw malformed('the response has the wrong length');
    if (!equalPublic(reply.body.subarray(0, LAYOUT_BYTES), layout)) return undefined;
    answers.push(() => ({ record: query.finish(SEGMENTS, reply.body) }));
  }
  return answers;
}
