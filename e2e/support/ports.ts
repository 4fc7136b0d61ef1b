import { once } from 'node:events';
import { createServer } from 'node:net';

// Below the range that systems hand out by themselves, and apart for each of Playwright's workers.
let next = 20_000 + 1000 * Number(process.env.TEST_PARALLEL_INDEX ?? 0);

/** A loopback port that no other test will take, however long it is until something listens on it. */
export async function reservePort(): Promise<number> {
  const port = next++;
  const server = createServer();
  try {
    await once(server.listen(port, '127.0.0.1'), 'listening');
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return reservePort();
    throw error;
  }
  await once(server.close(), 'close');
  return port;
}
