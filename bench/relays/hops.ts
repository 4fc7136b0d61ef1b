/** What one packet costs a relay, without the link that it came on. */

import { createCipheriv } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { entropy, type Hornet, loadHornet, type Node } from '../../sdk-ts/relay/module.js';
import { concat, randomBytes, split } from '../../sdk-ts/wire/bytes.js';
import { ID_BYTES, PACKET_BYTES, PAYLOAD_BYTES } from '../../sdk-ts/wire/relay.js';
import { dayOf } from '../../sdk-ts/wire/relay-list.js';
import { builtPeer, type Contender, cpuSecondsEach, type Result, race } from '../measure.js';

/** Noon, so that no session runs into the next day. */
const NOW = 1_798_200_000;
const PER_ROUND = { setups: 500, packets: 5000, kibibytes: 50_000 };

interface Relay {
  node: Node;
  /** As a path has it. */
  hop: Uint8Array;
}

export async function* hops(): AsyncGenerator<Result> {
  const hornet = await loadHornet();
  const [first, last] = [makeRelay(hornet), makeRelay(hornet)];
  const source = randomBytes(ID_BYTES);
  const setUp = () =>
    new hornet.Setup(concat([first.hop, last.hop]), first.hop, source, NOW, entropy());
  const setup = setUp();
  const answer = setup.packet();
  for (const { node } of [first, last, first]) node.process(answer, NOW);
  const session = setup.finish(answer, entropy());
  if (session === undefined) throw new Error('the set-up failed');

  /** Every packet is new, or the replay filter would stop it early. */
  const forwarding = (count: number, make: () => Uint8Array): Contender => {
    const space = new Uint8Array(count * PACKET_BYTES);
    const packets = split(space, PACKET_BYTES);
    return async () => {
      for (const packet of packets) packet.set(make());
      // Other threads are still collecting the source's garbage, which is none of the relay's work.
      await sleep(100);
      return cpuSecondsEach(count, () => {
        for (const packet of packets) {
          if (first.node.process(packet, NOW) !== hornet.Verdict.Forward) throw new Error('a drop');
          first.node.next();
        }
      });
    };
  };
  const [payload, address] = [randomBytes(PAYLOAD_BYTES), session.address()];
  const setups = forwarding(PER_ROUND.setups, () => setUp().packet());
  const out = forwarding(PER_ROUND.packets, () => session.send(payload, undefined, entropy()));
  const back = forwarding(PER_ROUND.packets, () => hornet.packetTo(address, payload, entropy()));

  const cipher = await loadChaCha();
  for (const [way, data] of Object.entries({ out, back })) {
    yield await race(`A data packet going ${way}, against a set-up packet`, data, setups, 15);
    yield await race(`A data packet going ${way}, against ChaCha20 on 1 KiB`, data, cipher, 0.15);
  }
  yield await race("A data packet going out, against OpenSSL's native ChaCha20", out, nativeChaCha);
}

function makeRelay(hornet: Hornet): Relay {
  const seed = entropy();
  const hop = concat([randomBytes(ID_BYTES), hornet.setupKey(seed)]);
  return { node: new hornet.Node(dayOf(NOW), seed), hop };
}

async function loadChaCha(): Promise<Contender> {
  const bytes = await readFile(builtPeer('chacha/wasm32-unknown-unknown/release/chacha.wasm'));
  const { exports } = (await WebAssembly.instantiate(bytes)).instance;
  const encrypt = exports.encrypt as (kibibytes: number) => void;
  // In many calls, since the engine puts optimised code in place only between them.
  return () =>
    cpuSecondsEach(PER_ROUND.kibibytes, () => {
      for (let done = 0; done < PER_ROUND.kibibytes; done += 100) encrypt(100);
    });
}

function nativeChaCha(): Promise<number> {
  const cipher = createCipheriv('chacha20', entropy(), new Uint8Array(16));
  const buffer = new Uint8Array(50 * 1024);
  return cpuSecondsEach(PER_ROUND.kibibytes, () => {
    for (let done = 0; done < PER_ROUND.kibibytes; done += 50) cipher.update(buffer);
  });
}
