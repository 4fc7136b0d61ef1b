import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { createServer, type RequestListener, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename, join } from 'node:path';

/** A name for `startFakeOnion`. Its checksum is wrong, so no real service can have it. */
export const ONION = `${'postern'.repeat(7)}exampld.onion`;

export interface Listening {
  port: number;
  close(): Promise<void>;
}

export async function listenOnLoopback(what: Server | RequestListener): Promise<Listening> {
  const server = typeof what === 'function' ? createServer(what) : what;
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    async close() {
      server.close().closeAllConnections();
    },
  };
}

/** Serves the scripts and modules in `folder`, and `page` at every other path. */
export function serveFolder(folder: string, page: string): RequestListener {
  return ({ url = '' }, response) => {
    if (!/\.(js|wasm)$/.test(url)) {
      response.writeHead(200, { 'content-type': 'text/html' }).end(`<!doctype html>${page}`);
      return;
    }
    const type = url.endsWith('.js') ? 'text/javascript' : 'application/wasm';
    readFile(join(folder, basename(url))).then(
      (body) => response.writeHead(200, { 'content-type': type }).end(body),
      () => response.writeHead(404).end(),
    );
  };
}
