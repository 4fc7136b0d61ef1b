/** Plays both neighbours of a relay, as another relay in its list, whose set-ups have no allowance. */

import { EventEmitter, on } from 'node:events';
import { hex } from '@scure/base';
import { platform } from '#platform';
import { Link } from '../../sdk-ts/relay/link.js';
import { entropy, type Hornet, type Session } from '../../sdk-ts/relay/module.js';
import { type Bytes, concat } from '../../sdk-ts/wire/bytes.js';
import { HELLO_BYTES, PACKET_KINDS, PAYLOAD_BYTES } from '../../sdk-ts/wire/relay.js';
import { dayOf, setupKeysOf } from '../../sdk-ts/wire/relay-list.js';
import { systemClock } from '../../service-node/common/clock.js';
import type { Card } from '../../service-node/relay/cards.js';
import { listenForLinks } from '../../service-node/relay/listener.js';
import { Peer } from '../../service-node/relay/peer.js';
import type { RelaySecret } from '../../service-node/relay/secret.js';

export interface Neighbour {
  setUp(count: number): Promise<Session[]>;
  /** One packet on each. Rejects unless all arrive whole. */
  use(sessions: Session[]): Promise<void>;
  close(): Promise<void>;
}

const LONGEST_RUN_MS = 900_000;

export async function startNeighbour(
  hornet: Hornet,
  own: { card: Card; secret: RelaySecret },
  relay: Card,
): Promise<Neighbour> {
  const identity = new hornet.Identity(own.secret.identity);
  const node = new hornet.Node(own.secret.day, own.secret.seed);
  const id = hornet.idOf(identity.publicKey());
  const events = new EventEmitter();
  const arrivals = on(events, 'packet', { signal: AbortSignal.timeout(LONGEST_RUN_MS) });
  const peer = new Peer(relay, {
    ...{
      identity,
      id: hex.encode(id),
      setupsPerSecond: 1e6,
      clock: systemClock,
      log: console.error,
    },
    createTransport: () => platform.createTransport(undefined),
    take: (packet) => packet[0] === PACKET_KINDS.idle || events.emit('packet', packet),
  });
  const listener = await listenForLinks(
    {
      ...{ list: () => '', quote: () => '', log: console.error },
      async greet(socket, greeting) {
        const cipher = identity.accept(greeting.subarray(0, HELLO_BYTES), entropy());
        if (cipher === undefined) return 'a wrong hello';
        socket.send(cipher.welcome as Bytes);
        peer.attach(new Link(socket, cipher));
        return undefined;
      },
    },
    { host: '127.0.0.1', port: Number(new URL(own.card.url).port) },
  );

  async function through(packets: Uint8Array[]): Promise<Uint8Array[]> {
    for (const packet of packets) peer.send(packet);
    const passed: Uint8Array[] = [];
    while (passed.length < packets.length) passed.push((await arrivals.next()).value[0]);
    return passed;
  }

  function hopOf(card: Card, now: number): Uint8Array {
    const key = setupKeysOf(card, dayOf(hornet.expiryAt(now)) - card.firstDay) as Uint8Array;
    return concat([hornet.idOf(hex.decode(card.key)), key]);
  }

  return {
    async setUp(count) {
      const now = systemClock();
      const back = hopOf(relay, now);
      const out = concat([back, hopOf(own.card, now)]);
      const setups = Array.from(
        { length: count },
        () => new hornet.Setup(out, back, id, now, entropy()),
      );
      const turned = await through(setups.map((setup) => setup.packet()));
      for (const packet of turned) node.process(packet, systemClock());
      return (await through(turned)).map((packet, at) => {
        const session = setups[at]?.finish(packet, entropy());
        if (session === undefined) throw new Error('a set-up failed');
        return session;
      });
    },
    async use(sessions) {
      const payload = new Uint8Array(PAYLOAD_BYTES);
      for (const packet of await through(
        sessions.map((it) => it.send(payload, undefined, entropy())),
      )) {
        if (node.process(packet, systemClock()) !== hornet.Verdict.Deliver)
          throw new Error('a drop');
      }
    },
    close() {
      peer.close();
      return listener.close();
    },
  };
}
