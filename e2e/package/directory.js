import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DIRECTORY_ROUTES } from '#sdk/wire/directory.js';
import { sampleDescriptor } from '#service/demo/sample-descriptors.js';
import { openDirectory } from '#service/directory/directory.js';
import { listenOnLoopback } from '../../dist/e2e/support/servers.js';

/** A directory on loopback that holds one descriptor, `listed`. */
export async function startDirectory() {
  const data = await mkdtemp(join(tmpdir(), 'postern-directory-'));
  const directory = await openDirectory({ data, capacity: 4, price: 0 }, console.error);
  const { port, close } = await listenOnLoopback(directory.handle);
  const origin = `http://127.0.0.1:${port}`;
  const listed = sampleDescriptor();
  await fetch(origin + DIRECTORY_ROUTES.publish, { method: 'POST', body: listed.text });
  await directory.settled();
  return {
    port,
    origin,
    listed,
    async close() {
      await Promise.all([close(), directory.close()]);
      await rm(data, { recursive: true });
    },
  };
}
