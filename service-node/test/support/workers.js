/** An application with a few workers, behind each kind of gate that probes. */

import express from 'express';
import { addressOf } from './gate.js';
import { greet, isProbe, startSite } from './site.js';
import { createTimedMiddleware, startTimedGate } from './stopwatch.js';

/**
 * Probes wait for a worker like any request. `/stream` holds one until its connection closes,
 * and `/stuck` for good. `isStatic` picks the requests that need none.
 */
export function workerApp(workers, { isStatic = () => false, page = greet } = {}) {
  const [seen, probes, queue] = [[], [], []];
  let busy = 0;
  function next() {
    if (busy === workers || queue.length === 0) return;
    const response = queue.shift();
    const { req: request } = response;
    if (response.destroyed) return next();
    busy += 1;
    if (request.url === '/stuck') return;
    response.once('close', () => {
      busy -= 1;
      next();
    });
    if (request.url === '/stream') response.writeHead(200).write('first');
    else page(request, response);
  }
  function handle(request, response) {
    (isProbe(request) ? probes : seen).push(request);
    if (isStatic(request)) return greet(request, response);
    queue.push(response);
    next();
  }
  /** Whether a probe waits for a worker, and no other is on its way. */
  const isStalled = () => {
    const open = probes.filter(({ socket }) => !socket.destroyed);
    return open.length > 0 && open.every((probe) => queue.some(({ req }) => req === probe));
  };
  return { handle, seen, probes, isStalled };
}

async function behindProxy(handle, { site: name, ...options } = {}) {
  return startTimedGate({ site: await startSite(handle, handle), name, ...options });
}

const behindMiddleware = (mount) => async (handle, options) => {
  const { middleware, ...controls } = await createTimedMiddleware(options);
  const listener = mount(middleware, handle);
  return { ...controls, ...addressOf((await startSite(listener, listener)).url.host) };
};

export const PROBING_GATES = [
  ['the proxy', behindProxy],
  [
    'the middleware',
    behindMiddleware(
      (gate, handle) => (request, response) =>
        gate(request, response, () => handle(request, response)),
    ),
  ],
  ['Express', behindMiddleware((gate, handle) => express().use(gate, handle))],
];
