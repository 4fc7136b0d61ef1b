/** The SDK and the commands against a real gate, whose keys a real directory does or does not list. */

import { once } from 'node:events';
import { createServer } from 'node:http';
import { Postern } from 'postern';
import { expect, onTestFinished, test } from 'vitest';
import { systemClock } from '#service/common/clock.js';
import { openPublisher } from '#service/gate/publisher/open.js';
import { startSocks } from '../../../sdk-ts/test/support/socks.js';
import { onionService, sharedDirectory } from '../gate/publisher/fixtures.js';
import { postern } from '../support/command.js';
import { startGate } from '../support/gate.js';
import { GREETING } from '../support/site.js';

const DIRECTORY = 'http://directory.test';
const directory = await sharedDirectory(systemClock);

/** One SOCKS port for a site and the directory. `fixtures.gate` and `fixtures.isDown` may be changed. */
async function setUp() {
  const [service, honest, marking] = [onionService(), await startGate(), await startGate()];
  const fixtures = { gate: honest, isDown: false, queries: 0, tokensShown: 0 };
  const server = createServer((request, response) => {
    if (request.headers.host === service.address) {
      if (request.headers.authorization) fixtures.tokensShown += 1;
      return fixtures.gate.core.handle(request, response);
    }
    fixtures.queries += 1;
    return fixtures.isDown ? response.writeHead(503).end() : directory.handle(request, response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const proxy = await startSocks(server.address().port);
  onTestFinished(() => {
    proxy.close();
    server.close().closeAllConnections();
  });

  const origin = `http://${service.address}`;
  async function publish() {
    const settings = { directories: [(await directory.startServer()).url], signWith: service };
    const publisher = await openPublisher(
      settings,
      honest.core.issuer.keyring,
      () => {},
      systemClock,
    );
    onTestFinished(() => publisher.close());
    expect(await publisher.publishKeys()).toEqual([]);
    await directory.find(service);
  }
  const client = (options) =>
    new Postern({ origin, socks: proxy.address, directories: [DIRECTORY], ...options });
  const run = (command) =>
    postern([command, origin, '--socks', proxy.address, '--directory', DIRECTORY]);
  return { fixtures, honest, marking, publish, client, run };
}

test('a site with no list goes unchecked, and then a list keeps its marked tokens in the wallet', async () => {
  const { fixtures, honest, marking, publish, client } = await setUp();
  const storage = new Map();
  fixtures.gate = marking;
  expect(await client({ storage }).stock(4)).toBe(4);

  await publish();
  const checking = client({ storage });
  await expect(checking.fetch('/')).rejects.toHaveProperty('code', 'key-contradicted');
  const { queries } = fixtures;
  await expect(checking.stock(1)).rejects.toHaveProperty('code', 'key-contradicted');
  expect(fixtures.queries).toBe(queries);

  // Each new client stands for a restart.
  fixtures.isDown = true;
  await expect(client({ storage }).fetch('/')).rejects.toHaveProperty('code', 'key-contradicted');
  // With a copy of the storage, since these further keys would reach the wallet's limit.
  fixtures.gate = await startGate();
  const unseen = client({ storage: new Map(storage) }).fetch('/');
  await expect(unseen).rejects.toHaveProperty('code', 'key-unconfirmed');
  expect(fixtures.tokensShown).toBe(0);
  fixtures.gate = honest;
  expect(await (await client({ storage }).fetch('/')).text()).toBe(GREETING);
});

test.each(['fetch', 'tokens', 'pass'])('postern %s takes only a listed key', async (command) => {
  const { fixtures, marking, publish, run } = await setUp();
  await publish();
  if (command === 'fetch')
    expect(await run(command)).toMatchObject({ status: 0, stdout: GREETING });
  fixtures.gate = marking;
  const stderr = expect.stringContaining('not the one it has published');
  expect(await run(command)).toEqual({ status: 1, stdout: '', stderr });
});

test('a mistake in the options is an error, and not a lookup that failed', async () => {
  const { client } = await setUp();
  expect(() => client({ origin: 'http://site.test' })).toThrow('onion sites only');
  for (const options of [{ directories: [] }, { directories: ['ftp://a'] }, { periodMinutes: 0 }]) {
    await expect(client(options).fetch('/')).rejects.toHaveProperty('code', 'invalid-argument');
  }
});
