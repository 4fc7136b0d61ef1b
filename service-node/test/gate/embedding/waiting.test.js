/** The waiting lane where the gate is not the proxy. */

import { createServer } from 'node:http';
import { expect, onTestFinished, test, vi } from 'vitest';
import { createGate } from '#service/gate/embedding/index.js';
import { WAIT_HEADER, WAIT_ROUTE } from '#service/gate/waiting/names.js';
import { scratchFolder } from '../../support/folder.js';
import { ask, NAVIGATION, until } from '../../support/http.js';
import { GREETING, greet, serve } from '../../support/site.js';
import { startNginx } from './front.js';

async function startMiddleware() {
  const gate = await createGate({ data: scratchFolder(), mode: 'siege', log() {} });
  onTestFinished(() => gate.close());
  return serve(
    createServer((request, response) => gate(request, response, () => greet(request, response))),
  );
}

test.each([
  ['nginx', startNginx],
  ['middleware', startMiddleware],
])('behind %s a visitor who waits gets in, and is shown no command', async (_name, start) => {
  const front = await start();
  const page = await ask(front, '/', { headers: NAVIGATION });
  expect([page.status, page.text]).toEqual([401, expect.stringContaining(WAIT_ROUTE)]);
  const first = await ask(front, WAIT_ROUTE);
  expect(first.headers[WAIT_HEADER]).toBe('early');
  expect(page.text + first.text).not.toMatch(
    /<(code|pre|kbd|textarea)\b|curl |postern (pass|fetch)/,
  );

  vi.setSystemTime(Date.now() + 60_000);
  onTestFinished(() => vi.useRealTimers());
  const cookie = first.headers['set-cookie'].map((it) => it.split(';')[0]).join('; ');
  const pass = await until(
    async () => (await ask(front, WAIT_ROUTE, { headers: { cookie } })).pass,
  );
  expect((await ask(front, '/', { headers: { ...NAVIGATION, cookie: pass } })).text).toBe(GREETING);
});
