import { expect, test } from 'vitest';
import { startPostern } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { addressOf } from '../support/gate.js';
import { ask, NAVIGATION } from '../support/http.js';
import { buyPass, SITE } from '../support/tokens.js';

test('postern gate --check answers checks, and stops cleanly', async () => {
  const run = startPostern([
    ...['gate', '--check', '--max-rate', 100, '--listen', '127.0.0.1:0', '--data', scratchFolder()],
    ...['--mode', 'siege', '--price', 0],
  ]);
  const gate = addressOf((await run.says(/listening on http:\/\/(\S+) /))[1]);
  const about = { 'x-forwarded-method': 'GET', 'x-forwarded-uri': '/', 'x-forwarded-host': SITE };
  const check = (headers) => ask(gate, '/check', { headers: { ...about, ...headers } });
  expect((await check(NAVIGATION)).status).toBe(401);
  expect((await check({ cookie: await buyPass(gate, SITE) })).status).toBe(204);
  expect((await run.stop()).status).toBe(0);
});
