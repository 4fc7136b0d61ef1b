/** A real table behind a directory's routes, which serves whatever it is given and checks nothing. */

import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { DIRECTORY_ROUTES, encodeRecord, SEGMENTS } from '#sdk/wire/directory.js';
import { initSync, Table } from '../../../dist/wasm-core/pkg/table/table.js';

const WASM = new URL('../../../dist/wasm-core/pkg/table/table_bg.wasm', import.meta.url);
initSync({ module: readFileSync(WASM) });

const NOTHING = new Uint8Array();

/** Takes `{ key, descriptor?, commitments? }`s, and gives a function from a path and body to a reply. */
export function lyingDirectory(records) {
  const empty = new Table(SEGMENTS, records.length);
  for (const { key, descriptor = NOTHING, commitments = NOTHING } of records) {
    empty.stage(key, encodeRecord({ descriptor, commitments }));
  }
  const table = empty.laidOut(randomBytes(32));
  return (path, body) =>
    path === DIRECTORY_ROUTES.layout ? table.layout() : table.answer([body])[0];
}

/** Transports to directories by host name. `seen` gets all that an onlooker could tell apart. */
export function connectTo(hosts, seen = []) {
  return () => ({
    followsRedirects: false,
    async send(url, { method = 'GET', headers, body }) {
      const serve = hosts[url.host];
      if (serve === undefined) throw new Error('connection refused');
      const reply = await serve(url.pathname, body);
      seen.push({ url: url.href, method, headers, up: body?.length, down: reply.length });
      return reply instanceof Response ? reply : new Response(reply);
    },
  });
}
