/** Each way to put a gate before a site. All resolve to an address, with the site as `site`. */

import { existsSync } from 'node:fs';
import { onTestFinished } from 'vitest';
import { createGate } from '#service/gate/embedding/index.js';
import { HEADERS_MORE, startCaddy, startNginx } from '../gate/embedding/front.js';
import { scratchFolder } from './folder.js';
import { addressOf, startGate } from './gate.js';
import { lacks } from './programs.js';
import { greet, startSite } from './site.js';

async function startProxy({ site: name, ...options }, handle) {
  return startGate({ site: await startSite(handle), name, masksClock: true, ...options });
}

async function startMiddleware(options, handle = greet) {
  const gate = await createGate({ data: scratchFolder(), price: 0, log() {}, ...options });
  onTestFinished(gate.close);
  const seen = [];
  const { url } = await startSite((request, response) =>
    gate(request, response, () => {
      seen.push(request);
      handle(request, response);
    }),
  );
  return { ...addressOf(url.host), site: { seen } };
}

export const FRONTS = [
  { name: 'the proxy', start: startProxy },
  { name: 'the middleware', start: startMiddleware },
  {
    name: 'nginx',
    start: (options, handle) => startNginx({ ...options, withModule: true }, handle),
    isCheck: true,
    isMissing: lacks('nginx') || !existsSync(HEADERS_MORE),
  },
  { name: 'Caddy', start: startCaddy, isCheck: true, isMissing: lacks('caddy') },
];
