/** The exchange with a lattice directory. Nothing in it depends on the keys, or on what the table holds. */

import init, { Query } from '../../../wasm-core/pkg/query/query.js';
import { lazy } from '../../common/async.js';
import { compileAsset } from '../../common/webassembly.js';
import { malformed, messageOf, PosternError } from '../../errors.js';
import { type Bytes, equalPublic, randomBytes } from '../../wire/bytes.js';
import {
  DIRECTORY_ROUTES,
  LAYOUT_BYTES,
  queryRoute,
  RESPONSE_BYTES,
  SEGMENTS,
  standardLayout,
} from '../../wire/directory.js';
import {
  type DirectoryClient,
  NO_REUSE,
  refusalIn,
  type UndecodedAnswer,
} from '../directory-client.js';

/** The first corrects our guess. The table may be laid out anew between two requests too. */
const LAYOUTS_FOLLOWED = 3;

export const loadQueries = lazy(async () => {
  const url = new URL('../../../wasm-core/pkg/query/query_bg.wasm', import.meta.url);
  await init({ module_or_path: await compileAsset(url) });
});

/**
 * One query for each key. Every lookup begins in the standard layout, and forgets any other at its
 * end: a directory could give each client a layout of its own, and know it again by that.
 */
export async function retrieve(
  directory: DirectoryClient,
  keys: Uint8Array[],
  rows?: number,
): Promise<UndecodedAnswer[]> {
  const answered: { query: Query; response: Uint8Array }[] = [];
  let [told, followed]: [Uint8Array | undefined, number] = [undefined, 0];
  let unanswered: Query | undefined;
  try {
    for (let key = keys[0]; key; key = keys[answered.length]) {
      const layout = told ?? standardLayout(rows);
      const query = startQuery(layout, key);
      unanswered = query;
      const response = await send(directory, query, told, answered.length === keys.length - 1);
      unanswered = undefined;
      const theirs = response.subarray(0, LAYOUT_BYTES);
      if (response.length === RESPONSE_BYTES && equalPublic(theirs, layout)) {
        answered.push({ query, response });
        continue;
      }
      query.free();
      told = theirs;
      if (++followed > LAYOUTS_FOLLOWED) throw keepsChanging(directory);
    }
  } catch (error) {
    unanswered?.free();
    for (const { query } of answered) query.free();
    throw error;
  }
  return answered.map(({ query, response }) => () => ({
    record: query.finish(SEGMENTS, response),
  }));
}

function startQuery(layout: Uint8Array, key: Uint8Array): Query {
  try {
    return new Query(layout, key, randomBytes(32));
  } catch (error) {
    throw malformed(messageOf(error));
  }
}

/** Resolves to a response, or to the table's layout alone. */
async function send(
  directory: DirectoryClient,
  query: Query,
  told: Uint8Array | undefined,
  isLast: boolean,
): Promise<Uint8Array> {
  const headers = isLast ? NO_REUSE : {};
  const reply = await directory.ask(queryRoute(told), query.request() as Bytes, { headers });
  const isOtherSize = refusalIn(reply) === 'query-length';
  if (reply.status !== 200 && !isOtherSize) throw directory.refused(reply);
  const body = isOtherSize ? await directory.read(DIRECTORY_ROUTES.layout) : reply.body;
  if (body.length === LAYOUT_BYTES || body.length === RESPONSE_BYTES) return body;
  throw malformed('the response has the wrong length');
}

function keepsChanging({ origin }: DirectoryClient): PosternError {
  return new PosternError('directory-refused', `${origin.host} keeps changing its table`);
}
