/** Keeps a control connection up across tor's restarts. */

import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../../sdk-ts/errors.js';
import { type ControlAddress, TorControl } from './control.js';

const RETRY_MS = { first: 250, most: 5000 };

interface Watch {
  address: ControlAddress;
  signal: AbortSignal;
  /** Sets each new connection up. If it rejects, the connection is made anew. */
  onConnect(control: TorControl): void | Promise<void>;
  /** Told why there is no connection, when that is news. */
  onTrouble(trouble: string): void;
}

export async function stayConnected(watch: Watch): Promise<void> {
  const { address, signal } = watch;
  let retryMs = RETRY_MS.first;
  let lastTrouble = '';
  while (!signal.aborted) {
    let control: TorControl | undefined;
    let trouble: string;
    try {
      control = await TorControl.connect({ address, signal });
      await watch.onConnect(control);
      [retryMs, lastTrouble] = [RETRY_MS.first, ''];
      trouble = messageOf(await control.closed);
    } catch (error) {
      control?.close();
      trouble = messageOf(error);
    }
    if (signal.aborted) return;
    if (trouble !== lastTrouble) watch.onTrouble(trouble);
    lastTrouble = trouble;
    await sleep(retryMs, undefined, { signal }).catch(() => {});
    retryMs = Math.min(2 * retryMs, RETRY_MS.most);
  }
}
