import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { expect, test } from 'vitest';
import { postern, startPostern } from '../../support/command.js';
import { scratchFolder } from '../../support/folder.js';
import { until } from '../../support/http.js';
import { deadSite, greet, startSite } from '../../support/site.js';

const MAIN = createRequire(import.meta.url).resolve('#service/cli/main.js');
const NAME = `${'a'.repeat(55)}d.onion`;

test("it rehearses a gate's settings, and touches nothing else of that gate's", async () => {
  const oneWorker = pLimit(1);
  const handle = (request, response) =>
    oneWorker(() => sleep(100)).then(() => greet(request, response));
  const [site, bystander] = [await startSite(handle, handle), await startSite()];
  const [folder, TMPDIR] = [scratchFolder(), scratchFolder()];
  const [config, other] = [join(folder, 'postern.toml'), bystander.url.host];
  const settings = `upstream = "${site.url.origin}"
    site = "${NAME}"
    data = "data"
    secret-file = "secret"
    listen = "unix:gate.sock"
    admin = "${other}"
    tor-control = "${other}"
    store = "redis://:hunter2@${other}"
    publish-to = "http://${other}"
    price = 1
    [[rule]]
    path = "/search"
    token = "required"`;
  writeFileSync(config, `\ufeff${settings.replaceAll('\n', '\r\n')}`, { mode: 0o644 });
  const { mode } = statSync(config);

  const flags = ['--path', '/search?q=a', '--flood', 'pages', '--seconds', 2, '--yes', '--json'];
  const proxy = bystander.url.origin;
  const env = { TMPDIR, HTTP_PROXY: proxy, http_proxy: proxy, NO_PROXY: '', no_proxy: '' };
  const run = await postern(['drill', '--config', config, ...flags], {
    env: { ...env, NODE_USE_ENV_PROXY: '1' },
  });

  const { verdict, pages, floods } = JSON.parse(run.stdout);
  expect({ verdict, status: run.status }).toEqual({ verdict: 'held', status: 0 });
  expect(pages).toMatchObject([
    { path: '/search?q=a', token: 'required', capacity: { atOnce: 1 } },
  ]);
  expect(pages[0].capacity.perSecond).toBeGreaterThan(3);
  expect(pages[0].capacity.perSecond).toBeLessThan(10.5);
  const [{ requests, visitors }] = floods;
  expect(requests.answered).toBe(0);
  expect(requests.challenged).toBeGreaterThan(20);
  for (const kind of ['holder', 'newcomer', 'scriptless']) {
    const { tried } = visitors[kind];
    expect(tried).toBeGreaterThan(0);
    expect(visitors[kind]).toMatchObject({ challenged: tried, served: tried });
  }
  expect(visitors.scriptless.waitMs.median).toBeGreaterThan(7000);

  const asked = [...site.seen, ...site.probes].map((it) => `${it.method} ${it.headers.host}`);
  expect(new Set(asked)).toEqual(new Set([`GET ${NAME}`]));
  expect(bystander.sockets).toEqual([]);
  expect([readdirSync(folder), readdirSync(TMPDIR)]).toEqual([['postern.toml'], []]);
  expect(statSync(config).mode).toBe(mode);
  expect(run.stdout + run.stderr).not.toContain('hunter2');
}, 120_000);

test.each([
  ['SIGINT', 130, 'The drill was stopped.'],
  ['SIGKILL', 'SIGKILL', ''],
])('%s ends a request that hangs, and leaves nothing', async (signal, status, words) => {
  const [site, TMPDIR] = [await startSite(() => {}), scratchFolder()];
  const run = startPostern(['drill', '--upstream', site.url, '--yes'], { env: { TMPDIR } });
  await until(() => site.seen.length > 0);
  const result = await run.stop(signal);
  expect([result.status, result.stdout.trim()]).toEqual([status, words]);
  await until(() => site.sockets.every(({ destroyed }) => destroyed));
  expect(site.seen).toHaveLength(1);
  expect(readdirSync(TMPDIR)).toEqual([]);
});

test('a site that is down gets a report, and status 1', async () => {
  const { url } = await deadSite();
  const { status, stdout } = await postern(['drill', '--upstream', url, '--yes']);
  expect(stdout).toMatch(/No flood was sent.*ECONNREFUSED.*Start the site/s);
  expect(status).toBe(1);
});

test.each([
  ['y', 1, 'got status 500'],
  ['', 0, 'nothing was sent'],
])('at a terminal, the answer %j leads to %i requests', async (answer, requests, words) => {
  const site = await startSite((_, response) => response.writeHead(500).end());
  const command = '"$NODE" "$MAIN" drill --upstream "$SITE"';
  const env = { ...process.env, SHELL: '/bin/sh', NODE: process.execPath, MAIN, SITE: site.url };
  const terminal = spawn('script', ['-qec', command, '/dev/null'], { env });
  terminal.stdin.write(`${answer}\n`);
  const [output, [status]] = await Promise.all([text(terminal.stdout), once(terminal, 'close')]);
  expect(output).toMatch(new RegExp(`Run the drill\\?.*${words}`, 's'));
  expect([status, site.seen.length]).toEqual([1, requests]);
});
