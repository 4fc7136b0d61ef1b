/** A relay in a process of its own, which reports its memory when it is asked. */

import { setTimeout as sleep } from 'node:timers/promises';
import { openRelay } from '../../service-node/relay/relay.js';

await openRelay(JSON.parse(process.argv[2] ?? ''), console.error);
process.on('disconnect', () => process.exit());
process.on('message', async () => {
  // Buffers and the module's objects are given back only some time after a collection.
  for (let round = 0; round < 3; round++) {
    globalThis.gc?.();
    await sleep(100);
  }
  process.send?.(process.memoryUsage());
});
process.send?.('listening');
