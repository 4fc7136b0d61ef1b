/** One real directory for a whole test file, and the services that publish to it. */

import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, onTestFinished } from 'vitest';
import { platform } from '#platform';
import { sampleIdentity } from '#service/demo/sample-descriptors.js';
import { openDirectory } from '#service/directory/directory.js';
import { lookUp } from '../../../../sdk-ts/test/support/lookup.js';
import { batchedTable } from '../../support/directory.js';
import { scratchFolder } from '../../support/folder.js';

export async function sharedDirectory(clock) {
  const data = mkdtempSync(join(tmpdir(), 'postern-test-'));
  const log = () => {};
  const directory = await openDirectory({ data, price: 0 }, log, clock, batchedTable(log));
  afterAll(async () => {
    await directory.close();
    rmSync(data, { recursive: true });
  });

  /** A server in front of the directory, which notes each path. Setting `handle` makes it misbehave. */
  async function startServer() {
    const it = { paths: [], handle: directory.handle };
    const server = createServer((request, response) => {
      it.paths.push(request.url);
      it.handle(request, response);
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => server.close().closeAllConnections());
    const { port } = server.address();
    return Object.assign(it, { port, url: `http://127.0.0.1:${port}` });
  }

  async function find({ address }) {
    await directory.settled();
    const directories = [(await startServer()).url];
    return lookUp(address, { directories }, () => platform.createTransport(), clock);
  }
  return { handle: directory.handle, startServer, find };
}

/** A fresh identity, with the `folder` that tor would keep it in. */
export function onionService() {
  const [identity, folder] = [sampleIdentity(), scratchFolder()];
  const header = Buffer.from('== ed25519v1-secret: type0 ==\0\0\0');
  writeFileSync(
    join(folder, 'hs_ed25519_secret_key'),
    Buffer.concat([header, identity.expandedKey]),
    { mode: 0o600 },
  );
  return { ...identity, folder };
}
