/** Has a patched tor hold each introduction that carries a token until the gate has judged it. */

import { setTimeout as sleep } from 'node:timers/promises';
import type { Log } from '../common/log.js';
import type { TorControl } from './control.js';
import type { ControlAddress } from './credentials.js';
import { bareAddress, hasIntroductionHook } from './hooks.js';
import { stayConnected } from './stay-connected.js';

/** Tor stops showing introductions to a controller that has been silent for ten seconds. */
const RENEW_MS = 500;
const EVENT = /^HS_INTRO_RECV ([a-z2-7]{56}) ([0-9a-f]{16}) (\d{1,10}) ((?:[0-9A-F]{2}){1,255})$/;

export interface Introduction {
  /** With `.onion`. */
  site: string;
  /** Tor's random name for it, which the PROXY line of its circuit repeats. */
  id: string;
  /** Of tor's own proof of work. */
  effort: number;
  data: Uint8Array;
}

export interface IntroductionVerifier {
  /** Circuits a second for introductions that are not admitted. Undefined for no limit. */
  readonly unverifiedRate: number | undefined;
  /** Told of every introduction, with a token or not. */
  noteSeen(count: number): void;
  admits(introduction: Introduction): Promise<boolean>;
}

export interface FilterOptions {
  address: ControlAddress;
  /** The service's onion address, if it is known. */
  site: string | undefined;
  verifier: IntroductionVerifier;
  log: Log;
  signal: AbortSignal;
}

export function parseIntroduction(event: string): Introduction | undefined {
  const [, name, id, effort, hex] = EVENT.exec(event) ?? [];
  if (id === undefined || hex === undefined) return undefined;
  return { site: `${name}.onion`, id, effort: Number(effort), data: Buffer.from(hex, 'hex') };
}

/** Does nothing to a tor without the hook. While we are not connected, tor follows its own rule. */
export function filterIntroductions(options: FilterOptions): Promise<void> {
  const { address, site, log, signal } = options;
  let hasHook = false;
  return stayConnected({
    address,
    signal,
    async onConnect(control) {
      hasHook = await hasIntroductionHook(control);
      if (!hasHook) return;
      if (site === undefined) {
        log('this tor can show tokens before the rendezvous: give --onion-address to use that');
        return;
      }
      await startFilter(control, site, options.verifier);
      log('checking tokens in introductions, before tor builds a circuit');
    },
    onTrouble(trouble) {
      if (hasHook && site) log(`cannot check introductions for now: ${trouble}`);
    },
  });
}

async function startFilter(
  control: TorControl,
  site: string,
  verifier: IntroductionVerifier,
): Promise<void> {
  const name = bareAddress(site);
  const renew = async (): Promise<void> => {
    const rate = verifier.unverifiedRate ?? '';
    const [reply] = await control.command(`HSINTROFILTER ${name} ${rate}`.trim());
    verifier.noteSeen(Number(/^SEEN=(\d+)/.exec(reply?.text ?? '')?.[1] ?? 0));
  };
  const answer = async (introduction: Introduction): Promise<void> => {
    const verdict = (await verifier.admits(introduction)) ? 'ADMIT' : 'UNVERIFIED';
    await control.command(`HSINTROVERDICT ${name} ${introduction.id} ${verdict}`);
  };
  const keepRenewing = async (): Promise<never> => {
    for (;;) await sleep(RENEW_MS, undefined, { ref: false }).then(renew);
  };

  await control.subscribe('HS_INTRO_RECV', ([line]) => {
    const introduction = parseIntroduction(line?.text ?? '');
    // Tor refuses a verdict that is late, and has by then treated it as unverified.
    if (introduction?.site === site) answer(introduction).catch(() => {});
  });
  await renew();
  keepRenewing().catch(() => control.close());
}
