/** What holds however the gate stands before a site. */

import { describe, expect, test } from 'vitest';
import { ROUTES } from '#sdk/wire/names.js';
import { PROXY_HEADERS } from '#service/gate/http/proxy-headers.js';
import { FRONTS } from '../../support/fronts.js';
import { ask, chunk, dial, head, NAVIGATION, requestTo } from '../../support/http.js';
import { lacks } from '../../support/programs.js';
import { mintTokens, SITE, spend } from '../../support/tokens.js';
import { startCaddy } from './front.js';

const CALM = { mode: 'auto' };
const FORGED = 'forged.test';
const ODD = [
  'X_Forwarded_For',
  'X.Real.IP',
  'X-Forwarded-User',
  'x_http_method_override',
  'Postern-Lane',
];

const secondsAhead = (date) => (Date.parse(date) - Date.now()) / 1000;

for (const { name, start, isCheck, isMissing } of FRONTS) {
  describe.skipIf(isMissing)(name, () => {
    test("passes nothing in a proxy's voice, and gives one address that is not local", async () => {
      const front = await start(CALM);
      const usual = Object.fromEntries([...PROXY_HEADERS].map((it) => [it, FORGED]));
      expect((await ask(front, '/', { headers: usual })).status).toBe(200);
      for (const odd of ODD) {
        const { status } = await ask(front, '/', { headers: { [odd]: FORGED } });
        expect(isCheck ? [200, 400] : [200], odd).toContain(status);
      }
      for (const { headers, headersDistinct, rawHeaders } of front.site.seen) {
        expect(JSON.stringify([headers, headersDistinct, rawHeaders])).not.toContain(FORGED);
        expect(headers).toMatchObject({ 'x-forwarded-for': '192.0.2.1', 'x-real-ip': '192.0.2.1' });
      }
    });

    test('refuses status pages in any spelling and any mode', async () => {
      const rules = [
        { path: '/nginx_status', methods: ['GET'] },
        { path: '/*', cost: 2 },
      ];
      const front = await start({ mode: 'open', rules });
      const hidden = [
        '/server-status?auto',
        '/server-status/anything',
        '//Server-Info',
        '/haproxy?stats;csv',
        '/a/../%73erver%2Dstatus',
        '/actuator;x/env',
        `/${'./'.repeat(600)}server-status`,
      ];
      for (const path of hidden) expect((await ask(front, path)).status, path).toBe(404);
      expect((await ask(front, '/nginx_status', { method: 'POST' })).status).toBe(404);
      const shown = ['/nginx_status', '/blog/server-status', '/server-status-explained', '/status'];
      for (const path of shown) await ask(front, path);
      expect(front.site.seen.map(({ url }) => url)).toEqual(shown);
    });

    test('with a site named, gives any other name a bare 421', async () => {
      const front = await start({ mode: 'siege', site: SITE });
      for (const path of ['/', ROUTES.directory, ROUTES.work, '/server-status']) {
        const reply = await ask(front, path, { headers: { ...NAVIGATION, host: 'other.test' } });
        expect(reply).toMatchObject({ status: 421, text: '' });
        expect(reply.rawHeaders.join()).not.toMatch(/postern|token/i);
      }
      const [token] = await mintTokens(front, 1, { site: SITE });
      expect((await spend(front, token, { host: SITE })).status).toBe(200);
    });

    test("shows no Date by the host's clock", async () => {
      const front = await start(
        { ...CALM, rules: [{ path: '/guarded', token: 'required' }] },
        (_, response) => response.setHeader('Date', new Date().toUTCString()).end(),
      );
      const dates = [];
      for (const path of ['/', '/guarded', ROUTES.work]) {
        dates.push((await ask(front, path, { headers: NAVIGATION })).headers.date);
      }
      if (name !== 'Caddy') {
        const withoutHost = await (await dial(front, head('GET / HTTP/1.1'))).read();
        dates.push(/^date: (.*)/im.exec(withoutHost)?.[1]);
      }
      for (const date of dates.filter(Boolean)) expect(secondsAhead(date)).toBeGreaterThan(5);
      if (name !== 'nginx') expect(dates[0]).toBeDefined();
    });

    if (isCheck) return;

    test("with a trusted proxy in front, passes that one's word but no override", async () => {
      const front = await start({ ...CALM, trustForwarded: true });
      const trusted = { 'x-forwarded-for': '198.51.100.1', 'x-forwarded-proto': 'https' };
      const others = { x_forwarded_host: FORGED, 'x-original-url': FORGED, proxy: FORGED };
      await ask(front, '/', { headers: { ...trusted, ...others } });
      await ask(front, '/');
      const [told, untold] = front.site.seen;
      expect(told.headers).toMatchObject(trusted);
      expect(told.rawHeaders.join()).not.toMatch(/forged|192\.0\.2\.1/);
      expect(untold.headers['x-forwarded-for']).toBe('192.0.2.1');
    });

    test('passes no trailers', async () => {
      const front = await start(CALM);
      const body = `${chunk('x')}0\r\nX-Forwarded-For: ${FORGED}\r\n\r\n`;
      await (
        await dial(front, requestTo(front, 'POST /', 'Transfer-Encoding: chunked') + body)
      ).read();
      const [{ trailers, rawTrailers }] = front.site.seen;
      expect([trailers, rawTrailers]).toEqual([{}, []]);
    });

    test('moves expiries with the Date, and leaves fixed ones alone', async () => {
      const past = 'Thu, 01 Jan 1970 00:00:00 GMT';
      const front = await start(CALM, (_, response) => {
        const now = Date.now();
        const inSeconds = (seconds) => new Date(now + seconds * 1000).toUTCString();
        response.writeHead(200, {
          date: inSeconds(0),
          expires: inSeconds(600),
          'last-modified': inSeconds(0),
          'retry-after': '120',
          'set-cookie': [`a=1; Expires=${inSeconds(3600)}; Path=/`, `b=; expires=${past}`],
        });
        response.end();
      });
      const { headers } = await ask(front);
      const after = (text) => (Date.parse(text) - Date.parse(headers.date)) / 1000;
      expect(Math.abs(after(headers.expires) - 600)).toBeLessThanOrEqual(1);
      const [, expiry] = /^a=1; Expires=(.*); Path=\/$/.exec(headers['set-cookie'][0]);
      expect(Math.abs(after(expiry) - 3600)).toBeLessThanOrEqual(1);
      expect(headers['set-cookie'][1]).toBe(`b=; expires=${past}`);
      expect([headers['last-modified'], headers['retry-after']]).toEqual([undefined, '120']);
    });
  });
}

test.skipIf(lacks('caddy'))('Caddy gives each request a connection of its own', async () => {
  const front = await startCaddy(CALM);
  await ask(front, '/', { headers: { 'content-length': 4 }, body: 'body' });
  await ask(front, '/');
  expect(front.site.sockets).toHaveLength(2);
});
