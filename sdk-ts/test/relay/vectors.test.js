import { readFileSync } from 'node:fs';
import { blake3 } from '@noble/hashes/blake3.js';
import { bytesToHex as hex, hexToBytes as unhex } from '@noble/hashes/utils.js';
import { describe, expect, test } from 'vitest';
import { ReferenceRelay } from './reference-hop.ts';

const VECTORS = new URL('../../../wasm-core/hornet/vectors/hops.json', import.meta.url);
const { journeys } = JSON.parse(readFileSync(VECTORS, 'utf8'));

test('there are twelve journeys', () => {
  expect(journeys).toHaveLength(12);
});

describe.each(journeys)('$name', ({ day, hops, now, packet: first }) => {
  const relayAt = (hop) => new ReferenceRelay(day, unhex(hop.seed));

  /** Every hop with the packet that reaches it, so that the drops are tried on all four kinds. */
  function* arrivals() {
    let packet = unhex(first);
    for (const hop of hops) {
      yield { hop, packet };
      packet = relayAt(hop).process(packet, now).packet;
    }
  }

  test('every hop agrees with the vectors, and leaves its input alone', () => {
    for (const { hop, packet } of arrivals()) {
      const before = hex(packet);
      const result = relayAt(hop).process(packet, now);
      expect(result.outcome).toBe(hop.outcome);
      expect(hex(blake3(result.packet))).toBe(hop['output-blake3']);
      expect(result.next && hex(result.next)).toBe(hop.next);
      expect(hex(packet)).toBe(before);
    }
  });

  test('a replay is dropped', () => {
    for (const { hop, packet } of arrivals()) {
      const relay = relayAt(hop);
      expect(relay.process(packet, now).outcome).toBe(hop.outcome);
      expect(relay.process(packet, now)).toEqual({ outcome: 'replayed' });
    }
  });

  test('an altered header is dropped, and does not use up the mark', () => {
    for (const { hop, packet } of arrivals()) {
      const relay = relayAt(hop);
      // In every kind, these are in the MAC, the route or segment, and a later hop's part.
      const start = packet[0] <= 2 ? 36 : 20;
      for (const at of [start, start + 16, start + 200]) {
        const altered = packet.with(at, packet[at] ^ 1);
        expect(relay.process(altered, now)).toEqual({ outcome: 'altered' });
      }
      expect(relay.process(packet, now).outcome).toBe(hop.outcome);
    }
  });

  test('a packet is dropped once it expires, and while its expiry is too far off', () => {
    for (const { hop, packet } of arrivals()) {
      // The source asked for three steps.
      const after = (steps) => relayAt(hop).process(packet, now + steps * 300).outcome;
      expect([-2, -1, 2, 3].map(after)).toEqual(['expired', hop.outcome, hop.outcome, 'expired']);
    }
  });
});
