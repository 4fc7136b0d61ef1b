/** Each way of putting the gate before a site. All give an address, and `site.seen`. */

import { onTestFinished } from 'vitest';
import { createGate } from '#service/gate/embedding/index.js';
import { scratchFolder } from '../../support/folder.js';
import { addressOf, startGate } from '../../support/gate.js';
import { lacks } from '../../support/programs.js';
import { greet, startSite } from '../../support/site.js';
import { startNginx } from '../embedding/front.js';

export async function startProxy(options, handle) {
  return startGate({ site: await startSite(handle), ...options });
}

export async function startMiddleware(options, handle = greet) {
  const [seen, log] = [[], []];
  const usual = { data: scratchFolder(), mode: 'siege', price: 0, log: (line) => log.push(line) };
  const gate = await createGate({ ...usual, ...options });
  onTestFinished(gate.close);
  const { url, server } = await startSite((request, response) =>
    gate(request, response, () => {
      seen.push(request);
      handle(request, response);
    }),
  );
  return { ...addressOf(url.host), site: { seen }, log, server, gate };
}

export const IN_NODE = [
  ['the proxy', startProxy],
  ['the middleware', startMiddleware],
];

/** Without nginx, the tests of the check are skipped, and the test script says so. */
export const LISTENERS = [...IN_NODE, ...(lacks('nginx') ? [] : [['nginx', startNginx]])];
