/** Keeps a control connection up across tor's restarts. */

import { sleep } from '../../sdk-ts/common/async.js';
import { Backoff } from '../../sdk-ts/common/backoff.js';
import { messageOf } from '../../sdk-ts/errors.js';
import { TorControl } from './control.js';
import type { ControlAddress } from './credentials.js';

const RETRY = { firstMs: 250, maxMs: 5000 };

interface Options {
  address: ControlAddress;
  signal: AbortSignal;
  /** Sets each new connection up. If it rejects, the connection is made anew. */
  onConnect(control: TorControl): void | Promise<void>;
  /** Told why there is no connection, whenever the reason changes. */
  onTrouble(trouble: string): void;
}

export async function stayConnected(options: Options): Promise<void> {
  const { address, signal } = options;
  const backoff = new Backoff(RETRY);
  let lastTrouble = '';
  while (!signal.aborted) {
    let control: TorControl | undefined;
    let trouble: string;
    try {
      control = await TorControl.connect({ address, signal });
      await options.onConnect(control);
      backoff.reset();
      lastTrouble = '';
      trouble = messageOf(await control.closed);
    } catch (error) {
      control?.close();
      trouble = messageOf(error);
    }
    if (signal.aborted) return;
    if (trouble !== lastTrouble) options.onTrouble(trouble);
    lastTrouble = trouble;
    await sleep(backoff.next(), signal);
  }
}
