// Drills of sites that misbehave, with the drill's times cut short.
// @module-tag slow

import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { describeReport } from '#service/gate/drill/describe.js';
import { runDrill } from '#service/gate/drill/drill.js';
import { makePlan } from '#service/gate/drill/plan.js';
import { scratchFolder } from '../../support/folder.js';
import { startGate } from '../../support/gate.js';
import { until } from '../../support/http.js';
import { greet, startSite } from '../../support/site.js';

const IMPATIENT = { holder: 0.5, newcomer: 0.5, scriptless: 0.5 };

/** `onFlood` is called as each flood is about to begin. */
async function drill(upstream, { settings, times, plan: changes, onFlood, ...choices } = {}) {
  const plan = makePlan({ upstream, ...settings }, { floods: ['pages'], seconds: 0.5, ...choices });
  const short = { step: 0.05, ramp: 0.2, recovery: 0.3, patience: IMPATIENT, ...times };
  const progress = (line) => line.startsWith('flood') && onFlood?.();
  const quick = { ...plan, ...changes, times: { ...plan.times, ...short } };
  const report = await runDrill(quick, new AbortController().signal, progress);
  return { ...report, text: describeReport(report).join('\n') };
}

const redirect = (location) => (_, response) => response.writeHead(302, { location }).end();
const troublesIn = ({ visitors }) =>
  new Set(Object.values(visitors).flatMap((it) => it.notServed.map(({ trouble }) => trouble)));

function pourOut(_, response) {
  const block = Buffer.alloc(4 * 1024 * 1024);
  response.on('drain', () => response.write(block)).write(block);
}

function breakOff(_, response) {
  response.writeHead(200, { 'content-length': 9 }).write('half', () => response.socket.end());
}

test.each([
  ['answers 404', (_, response) => response.writeHead(404).end(), /status 404.*no login/s],
  ['answers 500', (_, response) => response.writeHead(500).end(), /status 500.*site's log/s],
  ['answers 429', (_, response) => response.writeHead(429).end(), /status 429.*one address/s],
  ['answers 503', (_, response) => response.writeHead(503).end(), /status 503.*one address/s],
  ['redirects to itself', redirect('/'), /redirects without end/],
  ['redirects to the gate', redirect('/.well-known/postern/work'), /redirect off the site/],
  ['hangs', () => {}, /no answer in time.*hangs/s, { answer: 0.2 }],
  ['trickles', (_, response) => response.write('.'), /did not end|no answer/, { answer: 0.5 }],
  ['pours out without end', pourOut, /had not ended after 256 MiB/, { answer: 50 }],
  ['breaks off', breakOff, /had the connection cut/],
])('a site that %s is not flooded, and the report says why', async (...[, handle, why, times]) => {
  const site = await startSite(handle);
  const { verdict, pages, floods, text } = await drill(site.url, { times });
  expect({ verdict, pages, floods }).toEqual({ verdict: 'site-unusable', pages: [], floods: [] });
  expect(text).toMatch(why);
  expect(site.seen.length).toBeLessThan(7);
});

test('a redirect off the site is shown, and not followed', async () => {
  const other = await startSite();
  const site = await startSite(redirect(`${other.url}\u009b2J`));
  const { text } = await drill(site.url);
  expect(text).toContain(`got a redirect off the site (${other.url}2J)`);
  expect([site.seen.length, other.sockets.length]).toEqual([1, 0]);
});

test('a gate is not mistaken for the site', async () => {
  const gate = await startGate();
  const { verdict, floods } = await drill(new URL(`http://${gate.host}`));
  expect({ verdict, floods }).toEqual({ verdict: 'is-gate', floods: [] });
});

test('on a Unix socket, a redirect within the site leads to the page that is drilled', async () => {
  const path = join(scratchFolder(), 'site.sock');
  const server = createServer((request, response) => {
    const isHome = request.url === '/home' && request.headers.host === 'site.test';
    (isHome ? greet : redirect('http://site.test/home'))(request, response);
  });
  await once(server.listen(path), 'listening');
  onTestFinished(() => server.close());
  const { pages } = await drill(new URL(`unix:${path}`), { host: 'site.test', floods: [] });
  expect(pages).toMatchObject([{ asked: '/', path: '/home' }]);
});

test.each([
  ['an error', (_, response) => response.writeHead(500).end(), 500],
  ['a 401 of its own', (_, response) => response.writeHead(401).end(), 401],
  ['half a page', breakOff, 'cut-off'],
])('a visitor who gets %s is not served', async (_, misbehave, trouble) => {
  let handle = greet;
  const site = await startSite((request, response) => handle(request, response));
  const { verdict, floods } = await drill(site.url, {
    settings: { mode: 'open' },
    times: { patience: { holder: 30, newcomer: 30, scriptless: 30 } },
    onFlood: () => (handle = misbehave),
  });
  expect(verdict).toBe('site-failed');
  expect(Object.values(floods[0].visitors).map(({ served }) => served)).toEqual([0, 0, 0]);
  expect(troublesIn(floods[0])).toEqual(new Set([trouble]));
});

test('a site that dies in the middle gets no further flood', async () => {
  const site = await startSite();
  const { verdict, floods, text } = await drill(site.url, {
    floods: ['pages', 'programs'],
    onFlood: () => site.server.close().closeAllConnections(),
  });
  expect([verdict, floods.length]).toEqual(['site-failed', 1]);
  expect(floods[0].visitors.holder).toMatchObject({ served: 0 });
  expect(floods[0].visitors.holder.waitMs).toBeUndefined();
  expect(text).toMatch(/stopped serving during the flood of plain page loads.*ECONNREFUSED/s);
});

test('in siege mode only the attacker who pays reaches the site, and the count is the true one', async () => {
  const site = await startSite();
  const seenBefore = [];
  const { floods, verdict, text } = await drill(site.url, {
    settings: { mode: 'siege', price: 0 },
    floods: ['programs', 'paying'],
    seconds: 1,
    times: { patience: { holder: 30, newcomer: 30, scriptless: 2 } },
    onFlood: () => seenBefore.push(site.seen.length),
  });
  const [programs, paying] = floods;
  expect(programs.requests).toMatchObject({ answered: 0, tokensSpent: 0 });
  expect(programs.requests.challenged).toBeGreaterThan(0);
  expect(paying.requests.tokensSpent).toBeGreaterThan(0);
  expect(paying.requests.answered).toBeGreaterThan(0);
  // One more request follows each flood, to see that the site is still there.
  const visits = seenBefore[1] - seenBefore[0] - 1;
  expect(visits).toBe(programs.visitors.holder.served + programs.visitors.newcomer.served);
  expect(programs.site.requests).toBeGreaterThanOrEqual(visits);
  expect(programs.site.requests).toBeLessThanOrEqual(visits + site.probes.length);
  expect(floods.map(troublesIn)).toEqual([new Set(['in-line']), new Set(['in-line'])]);
  expect(verdict).not.toBe('held');
  expect(text).toMatch(/Without script\s+0 of \d served\. \d gave up in the waiting line/);
});

test('slow readers keep large responses open at the site', async () => {
  const large = Buffer.alloc(32 * 1024 * 1024);
  const readers = [];
  const site = await startSite((request, response) => {
    const isReader = request.headers['user-agent'] === 'postern-drill';
    if (isReader) readers.push(request.socket);
    response.end(isReader ? large : 'small');
  });
  const times = { patience: { holder: 30, newcomer: 30, scriptless: 30 } };
  await drill(site.url, { floods: ['readers'], seconds: 1.5, times, plan: { connections: 2 } });
  expect(readers.length).toBeGreaterThan(0);
  expect(readers.length).toBeLessThanOrEqual(2);
  // Closing a connection with bytes unread resets it.
  await until(() => readers.every(({ destroyed }) => destroyed));
  expect(readers.filter(({ errored }) => errored)).toHaveLength(readers.length);
});

test('it ends at its time limit, whatever it is waiting for', async () => {
  const site = await startSite(() => {});
  const { verdict } = await drill(site.url, { times: { answer: 600 }, plan: { maxSeconds: 0.5 } });
  expect(verdict).toBe('out-of-time');
});
