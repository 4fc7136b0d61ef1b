/** Starting while the last gate on the data folder is still stopping. */

import { once } from 'node:events';
import type { Server } from 'node:net';
import { poll } from '../../../sdk-ts/common/async.js';
import { cannot, codeOf } from '../../common/errors.js';
import { BACKLOG, type Endpoint, formatEndpoint } from '../../common/http/endpoint.js';
import { listenOnFile } from '../../common/http/socket-file.js';
import type { Log } from '../../common/log.js';
import { gatesIn } from '../admin/client.js';

/** A gate that has let go of its commands' socket is about to let go of the rest. */
const CLOSING_MS = 500;

/** Takes the address from that gate. If anybody else has it, throws `inUse`. */
export async function takeOver(
  server: Server,
  at: Endpoint,
  data: string,
  inUse: Error,
): Promise<void> {
  const address = formatEndpoint(at);
  const gates = await gatesIn(data).catch(() => []);
  const holder = gates.find(({ about }) => about?.addresses?.includes(address));
  if (holder && !holder.about?.isDraining) {
    throw new Error(`${inUse.message}. A gate is running there: "postern restart" replaces it`);
  }
  const release = async (): Promise<unknown> =>
    holder?.ask({ method: 'POST', path: '/release', body: address }).catch(() => {});

  if ('path' in at) {
    if (!holder) throw inUse;
    await listenOnFile(server, at.path, BACKLOG).catch(cannot('listen'));
    await release();
    return;
  }
  // Two processes cannot listen on one port, so we try without pause to keep the gap short.
  let deadline = Infinity;
  void release().then(() => {
    deadline = performance.now() + CLOSING_MS;
  });
  while (performance.now() < deadline) {
    const listening = once(server.listen({ ...at, backlog: BACKLOG }), 'listening');
    if ((await listening.then(() => 'ok', codeOf)) === 'ok') return;
    await new Promise(setImmediate);
  }
  throw inUse;
}

/** Two tors cannot share a folder, so a gate with its own must wait for the last one to end. */
export async function waitForStoppingGates(
  data: string,
  log: Log,
  signal: AbortSignal,
): Promise<void> {
  await poll(async () => {
    const gates = await gatesIn(data).catch(() => []);
    const isStopping = gates.some(({ about }) => about?.isDraining);
    if (isStopping) log('waiting for the last gate and its tor to stop');
    return !isStopping;
  }, signal);
}
