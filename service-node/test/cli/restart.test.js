/** One gate follows another: by `postern restart`, by hand, and on a socket that systemd holds. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { Agent, get } from 'node:http';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { KeptMode } from '#service/gate/kept-mode.js';
import { stateOf, takeState } from '#service/gate/restart/carried-state.js';
import { MAIN } from '#support/command.js';
import { reservePort } from '#support/ports.js';
import { folderWith } from '../formats/kept.js';
import { postern, startGateCommand, startPostern } from '../support/command.js';
import { scratchFolder } from '../support/folder.js';
import { startGate } from '../support/gate.js';
import { ask, head, NAVIGATION, until, wireOf } from '../support/http.js';
import { lacks } from '../support/programs.js';
import { GREETING, greet, startSite } from '../support/site.js';
import { mintTokens, spend } from '../support/tokens.js';
import { OFFLINE_LINES } from '../tor/offline-tor.js';

const request = (at, options) => once(get({ ...at, agent: false, ...options }), 'response');
const visit = async (at, options) => text((await request(at, options))[0]);

/** A settings file, and a site whose `/download` lasts until `finishDownloads`. */
async function prepare(kind = 'a port', more = '') {
  const held = [];
  const site = await startSite((request, response) => {
    if (request.url !== '/download') return greet(request, response);
    response.write('begun, ');
    held.push(response);
  });
  const data = scratchFolder();
  const at =
    kind === 'a port'
      ? { host: '127.0.0.1', port: await reservePort() }
      : { socketPath: join(data, 'in') };
  const [config, listen] = [join(data, 'gate.toml'), at.port ?? `unix:${at.socketPath}`];
  const write = (extra) =>
    writeFileSync(config, `upstream = "${site.url}"\nlisten = "${listen}"\ndata = "."\n${extra}`);
  write(more);
  return {
    at,
    data,
    config,
    write,
    finishDownloads: () => held.map((response) => response.end('and ended')),
    restart: () => postern(['restart', '--config', config]),
    async start() {
      const run = startPostern(['gate', '--config', config]);
      await run.says(/gate listening/);
      return run;
    },
  };
}

/** Visitors with new connections and with kept ones. Resolves to the distinct outcomes. */
function steadyTraffic(at) {
  const [outcomes, kept] = [new Set(), new Agent({ keepAlive: true })];
  let isOn = true;
  const loops = [false, false, kept].map(async (agent) => {
    while (isOn) {
      outcomes.add(await visit(at, { agent }).catch((error) => error.code));
      await new Promise((resolve) => setTimeout(resolve, 5));
    }
  });
  const stop = async () => {
    isOn = false;
    await Promise.all(loops);
    kept.destroy();
    return [...outcomes];
  };
  onTestFinished(stop);
  return stop;
}

const childrenOf = ({ pid }) =>
  readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8').match(/\d+/g).map(Number);

test.each(['a port', 'a Unix socket'])(
  'restarts on %s refuse nobody, and cut no download',
  async (kind) => {
    const { at, data, config, write, start, restart, finishDownloads } = await prepare(
      kind,
      'admin = 0',
    );
    const first = await start();
    const note = readFileSync(join(data, 'admin.json'), 'utf8');
    const stopTraffic = steadyTraffic(at);
    const downloads = [];
    for (const price of [7, 8]) {
      downloads.push(text((await request(at, { path: '/download' }))[0]));
      write(`admin = 0\ndrain-seconds = 0\nprice = ${price}`);
      expect(await restart()).toMatchObject({ status: 0, stderr: '' });
      const status = await postern(['status', '--json', '--config', config]);
      expect([JSON.parse(status.stdout).price.value, status.stderr]).toEqual([price, '']);
    }
    expect(await stopTraffic()).toEqual([GREETING]);
    expect(readFileSync(join(data, 'admin.json'), 'utf8')).toBe(note);
    finishDownloads();
    expect(await Promise.all(downloads)).toEqual(['begun, and ended', 'begun, and ended']);

    // Signals for the first process reach the gate that serves.
    write('admin = 0\ndrain-seconds = 0\nprice = 9');
    first.child.kill('SIGHUP');
    await first.says(/reloaded the settings, and changed price\n/);
    expect(await visit(at)).toBe(GREETING);
    expect((await first.stop()).status).toBe(0);
    await expect(visit(at)).rejects.toThrow(at.port ? 'ECONNREFUSED' : 'ENOENT');
  },
);

test('the old gate serves on if the new one cannot start', async () => {
  const { at, write, start, restart } = await prepare('a Unix socket');
  await start();
  const taken = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => taken.close());
  await once(taken, 'listening');
  const stopTraffic = steadyTraffic(at);
  for (const [settings, cause] of [
    ['prise = 9', /serves on.*line 4: .*"price"/],
    [`admin = ${taken.address().port}`, /serves on.*admin listener.*already in use/],
    ['onion = true', /serves on.*own tor/],
  ]) {
    write(settings);
    expect(await restart()).toMatchObject({ status: 1, stderr: expect.stringMatching(cause) });
  }
  write('');
  expect((await restart()).status).toBe(0);
  expect(await stopTraffic()).toEqual([GREETING]);
});

test("a successor does not hold the old gate's store open", async () => {
  const { start, restart } = await prepare();
  const storesOf = (pid) =>
    readdirSync(`/proc/${pid}/fd`)
      .map((fd) => `/proc/${pid}/fd/${fd}`)
      .filter((link) => existsSync(link) && readlinkSync(link).endsWith('.mdb')).length;
  const { child } = await start();
  const own = storesOf(child.pid);
  await restart();
  expect(storesOf(childrenOf(child)[0])).toBe(own);
});

test('a restart says what to do about another host on the same port', async () => {
  const { at, config, start, restart } = await prepare();
  await start();
  const settings = readFileSync(config, 'utf8');
  writeFileSync(config, settings.replace(`"${at.port}"`, `"0.0.0.0:${at.port}"`));
  expect((await restart()).stderr).toContain('stop the gate and start it');
  expect(await visit(at)).toBe(GREETING);
});

test('a restart keeps what is left on each pass', async () => {
  const gate = await startGateCommand({ flags: ['--pass-requests', 50] });
  const { pass } = await spend(gate, (await mintTokens(gate, 1))[0]);
  const headers = { ...NAVIGATION, cookie: pass };
  const served = async (most) => {
    let count = 0;
    while (count < most && (await ask(gate, '/', { headers })).status === 200) count++;
    return count;
  };
  expect(await served(5)).toBe(5);
  expect((await postern(['restart', '--data', gate.data])).status).toBe(0);
  // Without its balance, a pass is worth 30 requests.
  const left = await served(100);
  expect(left).toBeGreaterThan(35);
  expect(left).toBeLessThan(46);
});

test.each([
  ['SIGTERM', 'begun, and ended'],
  ['SIGINT', 'ECONNRESET'],
])('%s also concerns a replaced gate that is not the first process', async (signal, outcome) => {
  const { at, start, restart, finishDownloads } = await prepare();
  const first = await start();
  await restart();
  const [response] = await request(at, { path: '/download' });
  const download = text(response).catch((error) => error.code);
  await restart();
  const exited = once(first.child, 'exit');
  first.child.kill(signal);
  await until(() =>
    visit(at).then(
      () => false,
      () => true,
    ),
  );
  if (signal === 'SIGTERM') {
    await new Promise((resolve) => setTimeout(resolve, 1000));
    expect(first.child.exitCode).toBeNull();
    finishDownloads();
  }
  expect([await download, (await exited)[0]]).toEqual([outcome, 0]);
});

test('a successor has the mode in force, unless its setting differs', async () => {
  const gates = await Promise.all(['auto', 'auto', 'open'].map((mode) => startGate({ mode })));
  const [old, ...next] = gates.map(({ core }) => core);
  old.policy.mode = 'siege';
  for (const core of next) takeState(core, stateOf(old));
  expect(next.map(({ policy }) => policy.mode)).toEqual(['siege', 'open']);
});

test('a successor starts engaged, and at the price that the flood has set', async () => {
  const settings = { mode: 'auto', price: undefined };
  const [old, next] = [await startGate(settings), await startGate(settings)];
  old.core.policy.raiseAlarm('queue-slow');
  old.core.policy.market.noteSale(1000, 900);
  takeState(next.core, JSON.parse(JSON.stringify(stateOf(old.core))));
  expect(next.core.policy.market.price).toBeGreaterThan(1000);
  expect((await ask(next, '/', { headers: NAVIGATION })).status).toBe(401);
});

test.each([
  ['the gate that serves', (first) => process.kill(childrenOf(first.child)[0], 'SIGKILL'), 1],
  ['the first process', (first) => first.child.kill('SIGKILL'), 'SIGKILL'],
])('after a restart, killing %s ends both', async (_which, kill, status) => {
  const { at, start, restart } = await prepare();
  const first = await start();
  const [download] = await request(at, { path: '/download' });
  download.on('error', () => {});
  await restart();
  kill(first);
  expect((await first.result).status).toBe(status);
  await expect(visit(at)).rejects.toThrow('ECONNREFUSED');
});

test.each(['a port', 'a Unix socket'])(
  'the next gate takes %s from one that is stopping',
  async (kind) => {
    const { at, data, config, start, finishDownloads } = await prepare(
      kind,
      `admin = ${await reservePort()}`,
    );
    const old = await start();
    const download = text((await request(at, { path: '/download' }))[0]);
    expect(await postern(['gate', '--config', config])).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(/in use.*"postern restart"/),
    });

    old.child.kill('SIGTERM');
    await old.says(/draining/);
    expect(await visit(at)).toBe(GREETING);
    await start();
    finishDownloads();
    expect([await download, (await old.result).status]).toEqual(['begun, and ended', 0]);
    expect([await visit(at), existsSync(join(data, 'admin.json'))]).toEqual([GREETING, true]);
  },
);

test.each(['a port', 'a Unix socket'])('visitors wait at %s that systemd holds', async (kind) => {
  const { at, config, restart } = await prepare(kind);
  // As systemd does, this listens without accepting, and starts one gate after another on the socket.
  const holder = `
    const socket = require('net').createServer().listen(${JSON.stringify(at.socketPath ?? at)}, () => {
      const script = 'echo $$; LISTEN_PID=$$ LISTEN_FDS=1 exec "$@" 2>&1';
      const args = ['-c', script, 'sh', ...process.argv];
      const stdio = ['ignore', 1, 2, socket._handle.fd];
      for (const _ of [1, 2]) require('child_process').spawnSync('sh', args, { stdio });
      process.exit();
    });`;
  const manager = spawn(process.execPath, ['-e', holder, MAIN, 'gate', '--config', config], {
    detached: true,
  });
  onTestFinished(() => manager.exitCode ?? process.kill(-manager.pid, 'SIGKILL'));
  let log = '';
  manager.stdout.on('data', (chunk) => {
    log += chunk;
  });
  const pids = () => (log.match(/^\d+$/gm) ?? []).map(Number);
  await until(() => pids().length === 1);
  const stopTraffic = steadyTraffic(at);
  await until(() => log.includes('gate listening'));
  expect((await restart()).status).toBe(0);
  process.kill(pids()[0], 'SIGTERM');
  await until(() => log.match(/gate listening/g).length === 3);
  expect(await visit(at)).toBe(GREETING);
  expect(await stopTraffic()).toEqual([GREETING]);
});

test.skipIf(lacks('tor'))("a restart keeps the gate's own tor, and both end together", async () => {
  const extra = join(scratchFolder(), 'extra');
  writeFileSync(extra, OFFLINE_LINES);
  const { data, start, restart } = await prepare(
    'a port',
    `onion = true\ntorrc-extra = "${extra}"`,
  );
  const first = await start();
  const [tor] = childrenOf(first.child);
  const [onion] = await first.says(/\w{56}\.onion/, 'stdout');
  for (const _ of [1, 2]) expect((await restart()).status).toBe(0);
  expect(childrenOf(first.child)).toContain(tor);
  const wire = wireOf(connect(join(data, 'tor', 'gate')));
  await wire.send(`PROXY UNKNOWN\r\n${head('GET / HTTP/1.0', `Host: ${onion}`)}`);
  expect(await wire.rest()).toContain(GREETING);

  writeFileSync(extra, `${OFFLINE_LINES}\nHiddenServiceMaxStreams 9`);
  expect((await restart()).stderr).toContain('stop the gate and start it');
  process.kill(tor, 'SIGKILL');
  expect(await first.result).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('tor was ended'),
  });
});

test('a mode that was set by command outlasts a crash, until the setting changes', async () => {
  const { config, data, write, start } = await prepare();
  const modeOf = async (run) => (await run.says(/gate listening .* in (\w+) mode/))[1];
  const crashAndStart = (run) => run.stop('SIGKILL').then(start);
  let gate = await start();
  await postern(['mode', 'siege', '--config', config]);
  gate = await crashAndStart(gate);
  expect([await modeOf(gate), gate.stderr]).toEqual([
    'siege',
    expect.stringContaining('keeping siege mode'),
  ]);

  write('mode = "open"');
  gate.child.kill('SIGHUP');
  await gate.says(/changed mode/);
  write('');
  gate = await crashAndStart(gate);
  expect(await modeOf(gate)).toBe('auto');

  await postern(['mode', 'open', '--config', config]);
  write('mode = "siege"');
  gate = await crashAndStart(gate);
  expect([await modeOf(gate), existsSync(join(data, 'mode.json'))]).toEqual(['siege', false]);
});

test("a start that fails leaves the running gate's mode on disk", async () => {
  const { at, config, write, start, restart } = await prepare();
  const gate = await start();
  await postern(['mode', 'siege', '--config', config]);
  expect((await postern(['gate', '--config', config, '--mode', 'open'])).status).toBe(1);
  write(`mode = "open"\nadmin = ${at.port}`);
  expect((await restart()).status).toBe(1);
  write('');
  await gate.stop('SIGKILL');
  expect((await start()).stderr).toContain('in siege mode');
});

test("the first format's kept mode is read, and a damaged one stops no gate", async () => {
  const [data, log] = [folderWith('mode.json'), []];
  const kept = new KeptMode(data, (line) => log.push(line));
  expect(await kept.load('auto')).toBe('siege');
  writeFileSync(join(data, 'mode.json'), '{"version":1,"mo');
  expect(await kept.load('auto')).toBe('auto');
  await kept.dropIfStale('auto');
  expect(log.at(-1)).toContain('damaged');
});
