/** A running relay, put together from its parts. */

import { hex } from '@scure/base';
import { platform } from '#platform';
import { loadEquix } from '../../sdk-ts/equix/verifier.js';
import { messageOf } from '../../sdk-ts/errors.js';
import type { Socket } from '../../sdk-ts/net/transport.js';
import { Link } from '../../sdk-ts/relay/link.js';
import { entropy, loadHornet } from '../../sdk-ts/relay/module.js';
import type { Bytes } from '../../sdk-ts/wire/bytes.js';
import { textResponse } from '../../sdk-ts/wire/relay-http.js';
import { dayOf } from '../../sdk-ts/wire/relay-list.js';
import { type Clock, maskedClockFor } from '../common/clock.js';
import { lockFolder } from '../common/folder-lock.js';
import type { Endpoint } from '../common/http/endpoint.js';
import { Cleanup } from '../common/lifecycle.js';
import type { Log } from '../common/log.js';
import { Delivery, type DeliveryOptions, SERVICES } from './delivery.js';
import { LinkAuthenticator, parseGreeting } from './link-authenticator.js';
import { type Host, listenForLinks, type RelayListener } from './listener.js';
import { Notices } from './notices.js';
import { ReplayJournal } from './replay-journal.js';
import { Responder, type Serve } from './responder.js';
import { type RosterOptions, readRoster } from './roster.js';
import { Router } from './router.js';
import { advanced, readSecret, replaceSecret } from './secret.js';

export interface RelaySettings extends RosterOptions, DeliveryOptions {
  listen: Endpoint;
  data: string;
  price: number;
  rendezvous?: boolean | undefined;
  /** From each other relay. */
  setupsPerSecond?: number;
  upkeepMs?: number;
  /** In place of the masked clock. */
  clock?: Clock;
}

export interface Relay extends RelayListener {
  /** For the operator: what this start has cost clients, if anything. */
  recovery: string | undefined;
}

const SETUPS_PER_SECOND = 500;
const UPKEEP_MS = 10_000;
const EXPIRED = 'the list has expired, so this relay forwards nothing';

export async function openRelay(settings: RelaySettings, log: Log): Promise<Relay> {
  const { data, socks, price } = settings;
  const { setupsPerSecond = SETUPS_PER_SECOND, rendezvous: isRendezvous = false } = settings;
  const [hornet, equix] = await Promise.all([loadHornet(), loadEquix()]);
  const createTransport = () => platform.createTransport(socks);
  // A wrong proxy is an error now, and not at the first packet.
  createTransport();
  let secret = await readSecret(data);
  const clock = settings.clock ?? maskedClockFor(secret.identity);
  const identity = new hornet.Identity(secret.identity);
  const node = new hornet.Node(secret.day, secret.seed);
  const key = identity.publicKey();
  const idOf = (publicKey: Uint8Array): string => hex.encode(hornet.idOf(publicKey));
  let roster = await readRoster(hornet, settings, { key: hex.encode(key), now: clock() });
  for (const service of SERVICES) {
    const [site, isGiven] = [roster.own[service], settings[service] !== undefined];
    if (site && !isGiven)
      throw new Error(`the list has this relay deliver to ${site}: give --${service}`);
    if (isGiven && !site) log(`--${service} has no use until this relay's card names its site`);
  }

  // A second relay would replace the record of what the first has passed.
  const cleanup = new Cleanup();
  cleanup.defer(await lockFolder(data, 'relay'));
  const journal = await ReplayJournal.open({ folder: data, node, clock, log }).catch(cleanup.fail);
  const delivery = new Delivery(settings, log);
  const notices = new Notices(key, clock);
  const serve: Serve = async (request, requester) => {
    if (request.site !== '') return delivery.deliver(request, roster.own);
    if (isRendezvous) return notices.serve(request, requester);
    return textResponse(404, 'It is no rendezvous.');
  };
  const responder = new Responder(serve, clock);
  const deps = { hornet, identity, node, journal, responder, createTransport, clock, log };
  const router = new Router({ ...deps, id: idOf(key), isRendezvous, setupsPerSecond });
  const authenticator = new LinkAuthenticator({
    ...{ price, equix, clock },
    peer: (id) => router.peer(id),
    admitOnce: async (mark, expires) =>
      journal.isOpen && node.admit(mark, expires, clock()) && journal.storeLatest(),
    spend: (token) => delivery.spend(token, roster.own.issuer),
  });

  async function greet(socket: Socket, bytes: Uint8Array): Promise<string | undefined> {
    if (roster.until <= clock()) return EXPIRED;
    const greeting = parseGreeting(bytes);
    const refusal = await authenticator.refusalOf(greeting);
    if (refusal !== undefined) return refusal;
    if (socket.readyState !== socket.OPEN) return 'the caller has left';
    const cipher = identity.accept(greeting.hello, entropy());
    if (cipher === undefined) return 'the hello is not for this relay';
    const id = idOf(cipher.dialler);
    socket.send(cipher.welcome as Bytes);
    const link = new Link(socket, cipher);
    const peer = greeting.kind === 'relay' && greeting.id === id ? router.peer(id) : undefined;
    if (peer) peer.attach(link);
    else if (greeting.kind === 'relay') link.close();
    else router.clients.attach(id, link);
    return undefined;
  }

  async function upkeep(): Promise<void> {
    const now = clock();
    responder.sweep();
    notices.sweep();
    const options = { key: roster.own.key, now, known: roster };
    roster = await readRoster(hornet, settings, options).catch((error: unknown) => {
      log(messageOf(error));
      return roster;
    });
    if (!journal.isOpen) return;
    if (roster.until <= now) {
      log(EXPIRED);
      return router.close();
    }
    router.setPeers(roster.others);
    // Only while the list is in force, so that a clock far in the future cannot destroy the secret.
    if (secret.day >= dayOf(now)) return;
    const next = advanced(hornet, secret, dayOf(now));
    node.advance(now);
    await replaceSecret(data, next);
    secret = next;
  }

  let listener: RelayListener | undefined;
  cleanup.defer(async () => {
    delivery.close();
    router.close();
    await Promise.all([journal.close(), listener?.close()]);
  });
  await upkeep().catch(cleanup.fail);
  const host: Host = {
    list: () => roster.text,
    quote: () => authenticator.quote(),
    greet: (socket, bytes) => greet(socket, bytes).catch(messageOf),
    log,
  };
  listener = await listenForLinks(host, settings.listen).catch(cleanup.fail);
  cleanup.every(settings.upkeepMs ?? UPKEEP_MS, () => upkeep().catch((it) => log(messageOf(it))));
  return { address: listener.address, recovery: journal.recovery, close: cleanup.run };
}
