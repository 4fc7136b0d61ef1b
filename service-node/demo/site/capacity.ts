/** Makes the sample site as slow as a real one, so that a flood has something to overload. */

import type { IncomingMessage, Server, ServerResponse } from 'node:http';

const WORKERS = 4;
const WORK_MS = 40;
const MAX_WAITING = 1024;

export const REQUESTS_PER_SECOND = (WORKERS * 1000) / WORK_MS;

/** Each request first takes up one of a few workers for a while. */
export function limitCapacity(site: Server): Server {
  const listeners = site.listeners('request');
  const waiting: [IncomingMessage, ServerResponse][] = [];
  let idle = WORKERS;

  function work(): void {
    const next = idle > 0 && waiting.shift();
    if (!next) return;
    idle -= 1;
    setTimeout(() => {
      idle += 1;
      work();
      if (!next[1].destroyed) for (const listener of listeners) listener.apply(site, next);
    }, WORK_MS).unref();
  }

  return site.removeAllListeners('request').on('request', (request, response) => {
    if (waiting.length < MAX_WAITING) waiting.push([request, response]);
    else response.writeHead(503).end();
    work();
  });
}
