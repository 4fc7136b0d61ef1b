/** Serves a directory that nobody can find: it is a client of the relays, and listens nowhere. */

import { createHmac } from 'node:crypto';
import { hex } from '@scure/base';
import { platform } from '#platform';
import { anySignal, sleep } from '../../sdk-ts/common/async.js';
import { Backoff } from '../../sdk-ts/common/backoff.js';
import { messageOf, PosternError } from '../../sdk-ts/errors.js';
import { Caller } from '../../sdk-ts/relay/caller.js';
import { entropy, loadHornet, type ReplayFilter } from '../../sdk-ts/relay/module.js';
import { RelayClient, refusedBy } from '../../sdk-ts/relay/relay-client.js';
import type { Via } from '../../sdk-ts/relay/via.js';
import { siteOf } from '../../sdk-ts/wire/names.js';
import { signNotice } from '../../sdk-ts/wire/notice.js';
import { RELAY_ROUTES } from '../../sdk-ts/wire/relay.js';
import { MAX_WORK_SECONDS } from '../../sdk-ts/wire/work.js';
import { type Clock, maskedClockFor } from '../common/clock.js';
import type { Log } from '../common/log.js';
import { Delivery, type DeliveryOptions } from './delivery.js';
import { Responder } from './responder.js';

export interface HiddenSettings extends Omit<DeliveryOptions, 'issuer'> {
  via: Via;
  rendezvous: URL;
  secretKey: Uint8Array;
  socks?: string | undefined;
  /** Called each time that clients can reach it after they could not. */
  onReachable(): void;
  repostMs?: number;
}

interface Shared {
  responder: Responder;
  replays: ReplayFilter;
  clock: Clock;
  onPosted(): void;
  stop: AbortSignal;
}

/** It also shows that the paths still work, and tells a rendezvous that has restarted. */
const REPOST_MS = 15_000;
/** A session lasts ten minutes at least, so a notice is always good for five. */
const SESSION_SECONDS = 300;
/** A payload starts with its nonce, which no relay can change. */
const MARK_BYTES = 16;

/** Runs until `stop`. It fails only if its very first session does. */
export async function serveHidden(
  settings: HiddenSettings,
  log: Log,
  stop: AbortSignal,
): Promise<void> {
  const delivery = new Delivery(settings, log);
  const sites = { directory: siteOf(settings.rendezvous.host) };
  const clock = maskedClockFor(settings.secretKey);
  const responder = new Responder((request) => delivery.deliver(request, sites), clock);
  // Not stored: the key that callers encrypt to ends with the process too.
  const replays = new (await loadHornet()).ReplayFilter();
  let state: 'starting' | 'reachable' | 'cut off' = 'starting';
  const backoff = new Backoff({ firstMs: 1000, maxMs: 60_000 });
  const onPosted = (): void => {
    if (state !== 'reachable') settings.onReachable();
    state = 'reachable';
    backoff.reset();
    responder.sweep();
  };

  while (!stop.aborted) {
    try {
      await serveOneSession(settings, { responder, replays, clock, onPosted, stop });
    } catch (error) {
      if (stop.aborted) break;
      if (state === 'starting') throw error;
      state = 'cut off';
      log(`the hidden directory is cut off: ${messageOf(error)}`);
      await sleep(backoff.next(), stop);
    }
  }
  delivery.close();
}

/** Resolves when it is time for the next. This one goes on answering until it expires. */
async function serveOneSession(
  { via, socks, secretKey, rendezvous: origin, repostMs = REPOST_MS }: HiddenSettings,
  { responder, replays, clock, onPosted, stop }: Shared,
): Promise<void> {
  const ended = new AbortController();
  const signal = anySignal(stop, ended.signal);
  try {
    const [hornet, carrier] = [await loadHornet(), platform.createTransport(socks)];
    const seed = createHmac('sha256', secretKey).update('Postern middles v1').digest();
    const maxSeconds = MAX_WORK_SECONDS;
    const relayClient = await RelayClient.start({ via, carrier, signal, seed, maxSeconds, clock });
    const rendezvous = relayClient.pathSelector.relayAt(origin);
    if (rendezvous instanceof PosternError) throw rendezvous;
    const session = await relayClient.sessionTo(rendezvous);
    const { address, expires, channel } = session;
    setTimeout(() => ended.abort(), (expires - clock()) * 1000).unref();

    const callee = new hornet.Callee(entropy());
    session.listen((payload) => {
      // The rendezvous can send a payload again under new marks, which the relays let through.
      if (!replays.admit(payload.subarray(0, MARK_BYTES), expires)) return;
      const call = callee.answer(callee.caller(payload));
      if (call) responder.receive(call, payload, (nested, reply) => session.send(reply, nested));
    });

    const notice = { poster: channel.id(), callee: callee.publicKey(), expires, address };
    const body = signNotice(notice, hex.decode(rendezvous.key), secretKey);
    const caller = new Caller(session);
    for (const since = clock(); clock() - since < SESSION_SECONDS; ) {
      const path = RELAY_ROUTES.notice;
      const response = await caller.ask({ method: 'POST', site: '', path, headers: {}, body });
      if (response.status !== 204) throw refusedBy(rendezvous, response);
      onPosted();
      await sleep(repostMs, signal);
      signal.throwIfAborted();
    }
  } catch (error) {
    ended.abort();
    throw error;
  }
}
