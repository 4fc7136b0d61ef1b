import { execFileSync } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import dns from 'node:dns';
import { join } from 'node:path';
import { inspect } from 'node:util';
import { Valkey } from 'iovalkey';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { Secret } from '#service/common/secret.js';
import { openStore } from '#service/gate/store/open.js';
import { parseRedisUrl } from '#service/gate/store/redis-url.js';
import { freePort, startRedis } from '#support/redis.js';
import { startGateCommand } from '../../support/command.js';
import { scratchFolder } from '../../support/folder.js';
import { startGate } from '../../support/gate.js';
import { ask, until } from '../../support/http.js';
import { lacks } from '../../support/programs.js';
import { startSite } from '../../support/site.js';
import { buyPass, mintTokens, SITE, spend } from '../../support/tokens.js';

const SECRET = new Secret(randomBytes(32));
const LEDGER = { name: Buffer.from('key'), expires: 4e9, capacity: 1e6, staysExpired: true };
const ID = Buffer.alloc(32);

async function redisWith(settings) {
  const redis = await startRedis(settings);
  onTestFinished(redis.close);
  return redis;
}

async function storeAt(url, log = []) {
  const store = await openStore({ url, secret: SECRET, log: (line) => log.push(line) });
  onTestFinished(() => store.close());
  await store.inspect().catch(() => {});
  return store;
}

function clientOf({ port }) {
  const client = new Valkey({ host: '127.0.0.1', port });
  onTestFinished(() => client.disconnect());
  return client;
}

const answers = (store) =>
  until(() =>
    store.read('any').then(
      () => true,
      () => false,
    ),
  );

test.each([
  'http://:hunter2@localhost',
  'redis://:hunter2/@localhost',
  'redis://:hunter2%@localhost',
  'redis://:hunter2@localhost/first',
  'redis://localhost?password=hunter2',
  'redis://:hunter2@somewhere.ONION',
  'unix:/run/redis?pasword=hunter2',
])('%s is refused without being quoted', (url) => {
  expect(() => parseRedisUrl(url)).toThrow(/^the store (must|cannot) be (?!.*hunter2)/);
});

describe.skipIf(lacks('redis-server'))('on a real server', () => {
  test('two gates admit no token twice, though one of them and then Redis are killed', async () => {
    const [redis, site] = [await redisWith(), await startSite()];
    const flags = ['--store', redis.url, '--secret-file', join(scratchFolder(), 'secret')];
    const start = () => startGateCommand({ site, flags });
    const gates = await Promise.all([start(), start()]);
    const batches = [1, 2, 3].map(() => mintTokens(gates[0], 64, { site: SITE }));
    const tokens = (await Promise.all(batches)).flat();

    const admitted = () => site.seen.map(({ headers }) => headers['x-index']);
    async function raceAll(killAt, kill) {
      let killed;
      const watch = () => {
        if (site.seen.length >= killAt) killed ??= kill();
      };
      site.server.on('request', watch);
      const left = [...tokens.entries()];
      const race = async () => {
        while (left.length > 0 && !killed) {
          const [index, token] = left.shift();
          const headers = { host: SITE, 'x-index': index };
          await Promise.allSettled(gates.map((gate) => spend(gate, token, headers)));
        }
      };
      await Promise.all(Array.from({ length: 8 }, race));
      site.server.off('request', watch);
      await killed;
    }

    await raceAll(40, () => gates[0].stop('SIGKILL'));
    gates[0] = await start();
    await raceAll(100, redis.kill);
    expect(admitted().length).toBeLessThan(130);
    await redis.restart();
    const isBack = async (gate) =>
      (await spend(gate, tokens[admitted()[0]], { host: SITE })).code === 'token-spent';
    for (const gate of gates) await until(() => isBack(gate));
    await raceAll(Infinity);

    expect(new Set(admitted()).size).toBe(admitted().length);
    // Only those in flight at a kill may have been recorded and never admitted.
    expect(admitted().length).toBeGreaterThanOrEqual(tokens.length - 16);
  });

  test('a gate that starts without Redis serves passes, and takes tokens once it is back', async () => {
    const redis = await redisWith();
    const first = await startGate({ store: redis.url });
    const [token] = await mintTokens(first, 1, { site: SITE });
    const cookie = await buyPass(first, SITE);
    await redis.kill();

    const second = await startGate({
      store: redis.url,
      data: first.data,
      mode: 'auto',
      rules: [{ path: '/', token: 'required' }],
    });
    expect(second.log.join()).toMatch(/out of reach, so tokens are refused: .*ECONNREFUSED/);
    for (const gate of [first, second]) {
      expect(await spend(gate, token, { host: SITE })).toMatchObject({
        status: 503,
        code: 'store-failed',
      });
      expect((await ask(gate, '/', { headers: { host: SITE, cookie } })).status).toBe(200);
    }
    expect((await ask(second, '/free')).status).toBe(200);

    await redis.restart();
    await until(async () => (await spend(second, token, { host: SITE })).status === 200);
    expect(second.log.join()).toContain('answers again');
  });

  test('a stalled server is given up, and spends nothing when it wakes', async () => {
    const redis = await redisWith();
    const store = await storeAt(redis.url);
    const ids = Array.from({ length: 4200 }, () => randomBytes(32));
    redis.freeze();
    const outcomes = await Promise.allSettled(ids.map((id) => store.record(LEDGER, id, 1)));
    expect(new Set(outcomes.map(({ reason }) => reason?.message))).toEqual(
      new Set(['no answer in 2 seconds', 'it is too far behind']),
    );
    const turn = new Promise((resolve) => setImmediate(resolve, 'waited'));
    await expect(Promise.race([store.record(LEDGER, ID, 1), turn])).rejects.toThrow('no answer');

    redis.thaw();
    await answers(store);
    expect(await clientOf(redis).keys('*uses*')).toEqual([]);
    expect(await store.record(LEDGER, ids[0], 1)).toBe('recorded');
  });

  test('a name with only an IPv6 address is reached', async () => {
    const { port } = await redisWith();
    // An IPv6 spelling of loopback, which works where ::1 is missing.
    const found = { address: '::ffff:127.0.0.1', family: 6 };
    const lookup = vi.spyOn(dns, 'lookup').mockImplementation((_name, { family, all }, done) => {
      if (family === 4) process.nextTick(done, new Error('no IPv4 address'));
      else process.nextTick(done, null, all ? [found] : found.address, found.family);
    });
    onTestFinished(() => lookup.mockRestore());
    const store = await storeAt(`redis://only-six.test:${port}`);
    await expect(store.read('any')).resolves.toBeUndefined();
  });

  test('unsafe settings are reported', async () => {
    const redis = await redisWith({ appendonly: 'no', 'maxmemory-policy': 'allkeys-lru' });
    const log = [];
    await storeAt(redis.url, log);
    expect(log).toEqual([
      `the store ${redis.url} can forget spent tokens, and the gate must then void all tokens: set "appendonly yes", "maxmemory-policy noeviction"`,
    ]);
  });

  test('a clock that runs ahead prunes nothing, and a newer format is left untouched', async () => {
    const redis = await redisWith();
    const [log, client] = [[], clientOf(redis)];
    const store = await storeAt(redis.url, log);
    expect(log).toEqual([]);
    await store.record(LEDGER, ID, 1);
    await store.prune(LEDGER.expires);
    expect(await store.record(LEDGER, ID, 1)).toBe('limit-reached');

    await client.hset((await client.keys('*meta'))[0], 'version', 2);
    const changes = async () => /rdb_changes_since_last_save:\d+/.exec(await client.info())[0];
    const before = await changes();
    const message = 'it has format 2, and this Postern reads format 1';
    await expect(storeAt(redis.url)).rejects.toThrow(message);
    await expect(store.record(LEDGER, randomBytes(32), 1)).rejects.toThrow(message);
    expect(await changes()).toBe(before);
  });

  test('a user, a password and a database work over TCP and a socket, and stay secret', async () => {
    const redis = await redisWith();
    const client = clientOf(redis);
    await client.acl('SETUSER', 'gate', 'on', '>hunter2/@', '~postern:*', '+@all', '-@admin');
    await client.config('SET', 'requirepass', 'hunter2');
    const [log, at] = [[], `127.0.0.1:${redis.port}`];
    const record = async (url) => (await storeAt(url, log)).record(LEDGER, ID, 1);

    expect(await record(`redis://gate:hunter2%2F%40@${at}/3`)).toBe('recorded');
    expect(await record(`unix:${redis.socketPath}?password=hunter2&db=3`)).toBe('limit-reached');
    expect(await record(`redis://:hunter2@${at}`)).toBe('recorded');
    expect(log).toEqual([expect.stringContaining('does not show its settings')]);

    const error = await record(`redis://:hunter22@${at}`).catch((error) => error);
    expect(error.message).toBe(
      `cannot use the store ${redis.url}: it does not accept that user and password`,
    );
    expect(inspect([error, log], { depth: null })).not.toContain('hunter2');
  });

  test.skipIf(lacks('openssl'))('rediss: needs a certificate that Node trusts', async () => {
    const [key, certificate] = ['key', 'certificate'].map((name) => join(scratchFolder(), name));
    const request =
      'req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
    execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', certificate], {
      stdio: 'ignore',
    });
    const port = await freePort();
    await redisWith({
      'tls-port': port,
      'tls-key-file': key,
      'tls-cert-file': certificate,
      'tls-auth-clients': 'no',
    });
    const url = `rediss://127.0.0.1:${port}`;
    await expect((await storeAt(url)).read('any')).rejects.toThrow('self-signed certificate');

    const script = `
      const { openStore } = await import('#service/gate/store/open.js');
      const store = await openStore({ url: '${url}', secret: { derive: () => Buffer.alloc(32) }, log: console.log });
      console.log(await store.swap('name', undefined, 'value'));
      await store.close();`;
    const env = { NODE_EXTRA_CA_CERTS: certificate };
    const said = execFileSync(process.execPath, ['--input-type=module', '-e', script], { env });
    expect(String(said)).toBe('true\n');
  });
});
