/** Where each packet goes: to a relay in the list, to a client on its own link, or no further. */

import { hex } from '@scure/base';
import { entropy, type Hornet, type Node } from '../../sdk-ts/relay/module.js';
import { ID_BYTES, isSetup, PAYLOAD_BYTES } from '../../sdk-ts/wire/relay.js';
import type { ListedRelay } from '../../sdk-ts/wire/relay-list.js';
import { Clients } from './clients.js';
import { Peer, type PeerDeps } from './peer.js';
import type { ReplayJournal } from './replay-journal.js';
import type { Post, Responder } from './responder.js';

interface RouterDeps extends Omit<PeerDeps, 'take'> {
  hornet: Hornet;
  node: Node;
  journal: ReplayJournal;
  responder: Responder;
  isRendezvous: boolean;
}

export class Router {
  readonly clients = new Clients((packet) => this.#take(packet));
  readonly #deps: RouterDeps;
  readonly #peers = new Map<string, Peer>();

  constructor(deps: RouterDeps) {
    this.#deps = deps;
  }

  peer(id: string): Peer | undefined {
    return this.#peers.get(id);
  }

  /** Links to those that stay are kept. */
  setPeers(listed: ReadonlyMap<string, ListedRelay>): void {
    for (const [id, peer] of this.#peers) {
      if (listed.get(id)?.url === peer.relay.url) continue;
      peer.close();
      this.#peers.delete(id);
    }
    const deps = { ...this.#deps, take: (packet: Uint8Array) => this.#take(packet) };
    for (const [id, relay] of listed) {
      if (!this.#peers.has(id)) this.#peers.set(id, new Peer(relay, deps));
    }
  }

  close(): void {
    this.setPeers(new Map());
    this.clients.close();
  }

  #take(packet: Uint8Array): void {
    const { hornet, node, journal, responder, isRendezvous, clock } = this.#deps;
    if (!journal.isOpen) return;
    const { Forward, Rendezvous, Deliver } = hornet.Verdict;
    const verdict = node.process(packet, clock());
    if (verdict === Deliver) {
      const channel = node.channel();
      if (channel) responder.receive(channel, packet.subarray(-PAYLOAD_BYTES), this.#post);
    } else if (verdict === Forward || (verdict === Rendezvous && isRendezvous)) {
      const next = hex.encode(node.next());
      if (!isSetup(packet)) this.#send(next, packet);
      else void journal.storeLatest().then((isSafe) => isSafe && this.#send(next, packet));
    }
  }

  #send(next: string, packet: Uint8Array): void {
    const peer = this.#peers.get(next);
    if (peer) peer.send(packet);
    else this.clients.send(next, packet);
  }

  readonly #post: Post = (address, payload) => {
    const peer = this.#peers.get(hex.encode(address.subarray(0, ID_BYTES)));
    peer?.send(this.#deps.hornet.packetTo(address, payload, entropy()));
  };
}
