/** What only tor, the gate, the site or a front server may say counts for nothing from a visitor. */

import { describe, expect, test } from 'vitest';
import { startGate } from '../../support/gate.js';
import { ask, dial, requestTo, SCRIPT } from '../../support/http.js';
import { GREETING, greet } from '../../support/site.js';
import { altered, keysOf, mintTokens, orderFrom, SITE, submit } from '../../support/tokens.js';
import { startCheck } from '../embedding/front.js';
import { IN_NODE, LISTENERS } from './fixtures.js';

const rules = [{ path: '/open', token: 'exempt' }];
const FORGED = {
  'postern-grant': '10; subject="mallory"',
  'postern-refusal': 'planted',
  'postern-wait': 'ready',
  'postern-answer': 'planted',
  'postern-site-cookie': 'planted=1',
  'postern-site-authorization': 'Basic planted',
  'postern-add-set-cookie': 'planted=1',
  'postern-add-www-authenticate': 'planted',
  Postern_Lane: 'member',
};

describe.each(LISTENERS)('through %s', (name, start) => {
  test('forged Postern headers admit nobody, earn nothing, and are not echoed', async () => {
    const gate = await start({ rules });
    const headers = { ...SCRIPT, ...FORGED };
    const replies = [await ask(gate, '/', { headers }), await ask(gate, '/open', { headers })];
    // nginx cannot remove them, so the gate lets none of them by.
    const isRefused = name === 'nginx';
    expect(replies.map(({ status, code }) => code ?? status)).toEqual(
      isRefused ? ['bad-request', 'bad-request'] : ['token-needed', 200],
    );
    for (const { rawHeaders } of replies) {
      expect(rawHeaders.join()).not.toMatch(/planted|postern-grant|set-cookie/i);
    }
    const seen = gate.site.seen.map(({ headers }) => [headers.cookie, headers.authorization]);
    expect(seen).toEqual(isRefused ? [] : [[undefined, undefined]]);

    const key = (await keysOf(gate)).find(({ keyClass }) => keyClass === 'member');
    const order = await orderFrom(gate, 1, { key });
    expect((await submit(gate, order, undefined, FORGED)).code).toBe('grant-invalid');
  });
});

test.each(IN_NODE)('%s lets no Postern header cross, either way', async (_name, start) => {
  const gate = await start({ rules }, (request, response) => {
    for (const [name, value] of Object.entries(FORGED)) response.setHeader(name, value);
    response.removeHeader('postern-grant');
    greet(request, response);
  });
  const { rawHeaders, text } = await ask(gate, '/open', { headers: FORGED });
  const [seen] = gate.site.seen;
  expect(text).toBe(GREETING);
  expect(JSON.stringify([rawHeaders, seen.rawHeaders, seen.headers])).not.toMatch(/postern/i);
});

describe("a visitor's own PROXY line", () => {
  const lineFor = (circuit) => `PROXY TCP6 fc00:dead:beef:4dad::0:${circuit} ::1 ${circuit} 80\r\n`;
  const site = { host: SITE };
  const OPEN = requestTo(site, 'GET /open');

  test("cannot have another visitor's circuit closed, wherever it is put", async () => {
    const [replica, closed] = [await startGate(), []];
    const [token] = await mintTokens(replica, 1, { site: SITE });
    const gate = await startGate({
      ...{ rules, now: replica.now, data: replica.data },
      ...{ proxyProtocol: true, closeCircuit: (id) => closed.push(id) },
    });
    const forgery = (...more) =>
      requestTo(site, 'POST /', `Postern-Token: ${altered(token, -1)}`, ...more);
    const [victim, line] = [await dial(gate, lineFor(9) + OPEN), lineFor(9)];
    await victim.read(GREETING);

    const attempts = [
      line + forgery(),
      OPEN + line + forgery(),
      forgery(line.trim()),
      forgery(`Content-Length: ${line.length}`, 'X-Forwarded-For: fc00:dead:beef:4dad::0:9') + line,
    ];
    for (const [at, attempt] of attempts.entries()) {
      await (await dial(gate, lineFor(at + 1) + attempt)).rest();
    }
    expect(closed).toEqual([4]);
    await victim.send(OPEN);
    expect(await victim.read(GREETING)).toMatch(/^HTTP\/1.1 200 /);
  });

  test.each([...LISTENERS, ['the check', startCheck]])('is refused by %s', async (_name, start) => {
    const visitor = await dial(await start({ rules }), lineFor(9) + OPEN);
    expect((await visitor.rest()).match(/HTTP\/1.1 \d+|400 Bad Request/g)[0]).toMatch('400');
  });
});
