/**
 * A process that serves 100 requests a second: a few workers behind a queue, as with PHP. Like most
 * sites, it does the work even if the visitor has gone.
 */

import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';

export type SiteKind = 'even' | 'mixed';

const kind = process.argv[2] as SiteKind;
const WORKERS = kind === 'even' ? 4 : 8;
const MAX_CONNECTIONS = 1024;
const BACKLOG = 1024;
const PAGE = Buffer.alloc(2000, 'page ');
const DOWNLOAD = Buffer.alloc(16e6, 'download ');

const waiting: (() => void)[] = [];
let busy = 0;

function millisecondsFor(path: string): number {
  if (kind === 'even') return 40;
  return path.startsWith('/page') ? 800 : 2;
}

const server = createServer((request, response) => {
  const { url = '' } = request;
  const work = (): void => {
    busy += 1;
    setTimeout(() => {
      busy -= 1;
      waiting.shift()?.();
      response.setHeader('content-type', 'text/html').end(url === '/download' ? DOWNLOAD : PAGE);
    }, millisecondsFor(url));
  };
  request.resume().on('end', () => {
    if (busy < WORKERS) work();
    else if (waiting.length < BACKLOG) waiting.push(work);
    else response.writeHead(503).end();
  });
});
server.maxConnections = MAX_CONNECTIONS;
server.listen(0, '127.0.0.1', () => process.send?.((server.address() as AddressInfo).port));
process.on('disconnect', () => process.exit());
