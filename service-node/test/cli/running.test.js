/** A gate as a process: reloads, drains, Unix sockets and a tor that will not start. */

import { once } from 'node:events';
import { existsSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { createServer, get } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { gateArguments, postern, startGateCommand, startPostern } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { addressOf } from '../support/gate.js';
import { ask, dial, head, NAVIGATION, requestTo, until, wireOf } from '../support/http.js';
import { lacks } from '../support/programs.js';
import { deadSite, GREETING, greet, startSite } from '../support/site.js';
import { quoteOf } from '../support/tokens.js';
import { OFFLINE_LINES } from '../tor/offline-tor.js';

test('SIGHUP applies what it can, and keeps the old settings if the new are wrong', async () => {
  const [site, config] = [await startSite(), join(scratchFolder(), 'gate.toml')];
  const write = (more) =>
    writeFileSync(config, `upstream = "${site.url}"\nlisten = 0\ndata = "."\n${more}`);
  write('mode = "siege"\nprice = 7');
  const run = startPostern(['gate', '--config', config]);
  const gate = addressOf((await run.says(/http:\/\/(\S+) in siege mode\n/))[1]);
  const status = async (path) => (await ask(gate, path, { headers: NAVIGATION })).status;
  const reload = async (more) => {
    write(more);
    run.stderr = '';
    run.child.kill('SIGHUP');
    return (await run.says(/^postern: (.*)\n/))[1];
  };
  expect([await status('/feed'), (await quoteOf(gate)).price]).toEqual([401, 7]);

  const exempt = '[[rule]]\npath = "/feed"\ntoken = "exempt"';
  expect(await reload(`mode = "siege"\nkey-hours = 48\n${exempt}`)).toBe(
    'reloaded the settings, and changed price, rules; restart the gate to change key-hours',
  );
  const observed = async () => [await status('/'), await status('/feed'), await quoteOf(gate)];
  expect(await observed()).toMatchObject([401, 200, { price: 200 }]);

  expect(await reload('mode = "open"\nprise = 9')).toMatch(/^keeping the old .*line 5: .*"price"/);
  expect(await observed()).toMatchObject([401, 200, { price: 200 }]);

  expect(await reload(`mode = "open"\n${exempt}`)).toBe('reloaded the settings, and changed mode');
  expect(await status('/')).toBe(200);
});

test('a reload keeps the mode that postern mode has set', async () => {
  const gate = await startGateCommand({ flags: ['--mode', 'open', '--admin', 0] });
  expect((await postern(['mode', 'siege', '--data', gate.data])).status).toBe(0);
  gate.child.kill('SIGHUP');
  await gate.says(/reloaded the settings, and changed nothing\n/);
  expect((await ask(gate, '/', { headers: NAVIGATION })).status).toBe(401);
});

test('--check answers a front server in place of forwarding', async () => {
  const flags = ['--check', '--max-rate', 5, '--listen', 0, '--data', scratchFolder()];
  const run = startPostern(['gate', ...flags]);
  const gate = addressOf((await run.says(/listening on http:\/\/(\S+) /))[1]);
  const about = { method: 'GET', uri: '/', host: 'site.test' };
  const headers = Object.fromEntries(
    Object.entries(about).map(([part, value]) => [`x-forwarded-${part}`, value]),
  );
  expect((await ask(gate, '/check', { headers })).status).toBe(204);
  expect((await run.stop()).status).toBe(0);
});

test('SIGTERM finishes what is in flight or queued, and serves others meanwhile', async () => {
  const held = [];
  const site = await startSite((request, response) => {
    if (request.url === '/events')
      response.setHeader('Content-Type', 'text/event-stream').write(':');
    else if (request.url === '/first') held.push(response);
    else greet(request, response);
  });
  const gate = await startGateCommand({
    site,
    flags: ['--mode', 'auto', '--max-in-flight', 1, '--admin', 0],
  });
  const events = await dial(gate, requestTo(gate, 'GET /events', 'Accept: text/event-stream'));
  await events.read();
  const first = await dial(gate, requestTo(gate, 'GET /first'));
  await until(() => held.length === 1);
  const [queued, idle] = [await dial(gate, requestTo(gate, 'GET /')), await dial(gate)];
  // By its answer, the gate has read what was sent before.
  await quoteOf(gate);

  gate.child.kill('SIGTERM');
  await gate.says(/draining: up to 25 s for requests in flight \(2\)/);
  const admin = addressOf((await gate.says(/admin listener on http:\/\/(\S+)/))[1]);
  const authorization = `Bearer ${readFileSync(join(gate.data, 'admin-secret'), 'utf8').trim()}`;
  expect((await ask(admin, '/health', { headers: { authorization } })).text).toBe('draining\n');
  expect(await quoteOf(gate)).toHaveProperty('price');
  held[0].end('the first');
  expect(await first.rest()).toMatch(/^HTTP\/1.1 200 .*the first$/s);
  expect(await idle.rest()).toBe('');
  expect(await queued.rest()).toContain(GREETING);
  expect((await gate.result).status).toBe(0);
  expect(gate.stderr).not.toContain('cutting off');
});

test.each([
  ['its bound', 1, (gate) => gate.says(/cutting off the requests still in flight \(1\)/)],
  ['a second signal', 3600, (gate) => gate.child.kill('SIGTERM')],
])('%s ends a drain', async (_what, seconds, end) => {
  const site = await startSite(() => {});
  const flags = ['--mode', 'auto', '--drain-seconds', seconds];
  const gate = await startGateCommand({ site, flags });
  const visitor = await dial(gate, requestTo(gate, 'GET /'));
  await until(() => site.seen.length === 1);
  gate.child.kill('SIGTERM');
  await gate.says(/draining/);
  await end(gate);
  expect([(await gate.result).status, await visitor.rest()]).toEqual([0, '']);
});

test('works between Unix sockets, and replaces only a socket that is stale', async () => {
  const folder = scratchFolder();
  const [sitePath, path, file] = ['a site?%', 'gate', 'file'].map((name) => join(folder, name));
  const site = createServer(greet).listen(sitePath);
  onTestFinished(() => site.close());
  const start = (at) => {
    const places = { site: { url: `unix:${sitePath}` }, listen: `unix:${at}` };
    return startPostern(gateArguments({ ...places, data: scratchFolder() }));
  };
  const visit = async () =>
    text((await once(get({ socketPath: path, agent: false }), 'response'))[0]);

  const first = start(path);
  await first.says(/listening on unix:/);
  expect(statSync(path).mode & 0o777).toBe(0o660);
  writeFileSync(file, 'mine');
  expect(await Promise.all([start(path).result, start(file).result])).toMatchObject([
    { status: 1, stderr: expect.stringContaining('in use by another process') },
    { status: 1, stderr: expect.stringContaining('is not a socket') },
  ]);
  expect([await visit(), readFileSync(file, 'utf8')]).toEqual([GREETING, 'mine']);

  await first.stop('SIGKILL');
  expect(existsSync(path)).toBe(true);
  const second = start(path);
  await second.says(/listening on unix:/);
  expect(await visit()).toBe(GREETING);
  expect([(await second.stop()).status, existsSync(path)]).toEqual([0, false]);
});

test.skipIf(lacks('tor'))(
  '--onion serves its address alone, and trusts no header there',
  async () => {
    const [data, extra] = [scratchFolder(), join(scratchFolder(), 'extra')];
    writeFileSync(extra, OFFLINE_LINES);
    const flags = ['--mode', 'auto', '--onion', '--torrc-extra', extra, '--trust-forwarded'];
    const gate = await startGateCommand({ data, flags });
    const [onion] = await gate.says(/\w{56}\.onion/, 'stdout');
    const forwarded = 'X-Forwarded-For: 127.0.0.1';
    const ways = {
      tor: () => connect(join(data, 'tor', 'gate')),
      listen: () => connect(gate.port, '127.0.0.1'),
    };
    const statuses = [];
    for (const [way, open] of Object.entries(ways)) {
      for (const host of [onion, 'public.test']) {
        const wire = wireOf(open());
        const line = way === 'tor' ? 'PROXY UNKNOWN\r\n' : '';
        await wire.send(
          line + head('GET / HTTP/1.1', `Host: ${host}`, forwarded, 'Connection: close'),
        );
        statuses.push((await wire.rest()).split(' ')[1]);
      }
    }
    expect(statuses).toEqual(['200', '421', '421', '200']);
    const addresses = gate.site.seen.map(({ headers }) => headers['x-forwarded-for']);
    expect(addresses).toEqual(['192.0.2.1', '127.0.0.1']);

    // Only its own tor leads a nameless request to the address, and a target cannot go round that.
    const absolute = head(`GET http://${onion}/ HTTP/1.0`, 'Host: public.test');
    for (const [way, request, status] of [
      ['tor', head('GET / HTTP/1.0'), 200],
      ['listen', head('GET / HTTP/1.0'), 200],
      ['tor', absolute, 200],
      ['listen', absolute, 421],
    ]) {
      const wire = wireOf(ways[way]());
      await wire.send((way === 'tor' ? 'PROXY UNKNOWN\r\n' : '') + request);
      expect(await wire.rest()).toMatch(`HTTP/1.1 ${status} `);
    }
    const hosts = gate.site.seen.slice(2).map(({ headers }) => headers.host);
    expect(hosts).toEqual([onion, 'localhost', onion]);
    await gate.stop('SIGINT');
  },
);

// PATH holds at most a shell script in tor's place. The end-to-end tests run the real thing.
test('--onion says why tor did not start, and asks for no defence that it lacks', async () => {
  const [PATH, data] = [scratchFolder(), join(scratchFolder(), 'long'.repeat(30))];
  const args = ['gate', '--upstream', (await deadSite()).url, '--data', data, '--onion'];
  const stderr = expect.stringContaining('apt install tor');
  expect(await postern(args, { env: { PATH } })).toEqual({ status: 1, stdout: '', stderr });

  const script = '[ "$1" = --list-modules ] && echo "pow: no" && exit; echo "[err] No."; exit 3';
  writeFileSync(join(PATH, 'tor'), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  expect(await postern(args, { env: { PATH } })).toEqual({
    status: 1,
    stdout: '',
    stderr: expect.stringMatching(/no proof of work.*exited with status 3\n\[err\] No.\n$/s),
  });
  const torrc = readFileSync(join(data, 'tor', 'torrc'), 'utf8');
  expect(torrc).toContain('HiddenServiceEnableIntroDoSRatePerSec 25\n');
  expect(torrc).not.toContain('PoW');
  const [, socket] = /^HiddenServicePort 80 unix:(.*)\/gate$/m.exec(torrc);
  expect([socket.startsWith(data), existsSync(socket)]).toEqual([false, false]);
});
