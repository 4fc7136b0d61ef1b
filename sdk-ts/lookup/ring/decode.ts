/** Reconstructs a record from the servers' shares, and finds which servers gave wrong ones. */

import * as bindings from '../../../wasm-core/pkg/shares/shares.js';
import { lazyModule } from '../../common/webassembly.js';
import { afterLength, equalPublic } from '../../wire/bytes.js';
import type { DecodedAnswer } from '../directory-client.js';
import type { ServerReport } from '../result.js';

interface Exchange {
  /** Every server of the block, in order. */
  asked: (ServerReport & { answer: Uint8Array | undefined })[];
  threshold: number;
  width: number;
  key: Uint8Array;
}

export type Shares = typeof bindings;

export const loadShares = lazyModule(
  bindings,
  new URL('../../../wasm-core/pkg/shares/shares_bg.wasm', import.meta.url),
);

export function decode(
  shares: Shares,
  { asked, threshold, width, key }: Exchange,
  isSigned: (record: Uint8Array) => boolean,
): DecodedAnswer {
  const answers = asked.map(({ answer }) => answer ?? new Uint8Array());
  const candidates = shares.decode(answers, threshold, width).map((bytes) => {
    const [agreeing = 0, row] = [bytes[0], bytes.subarray(1)];
    // A key that has no record gets another's row, or zeros.
    const isOurs = equalPublic(row.subarray(0, key.length), key);
    return {
      record: isOurs ? afterLength(row.subarray(key.length)) : undefined,
      agreeing: asked.filter((_, at) => (agreeing >> at) & 1),
    };
  });
  const { record, agreeing = [] } = candidates[0] ?? {};
  // Two polynomials share at most `threshold` points, so no rival can have this much support.
  const isUnrivalled = 2 * agreeing.length > asked.filter((it) => it.answer).length + threshold;
  const servers = asked.map((server): ServerReport => {
    const { url, outcome, answer } = server;
    if (answer === undefined) return { url, outcome };
    if (!isUnrivalled) return { url, outcome: 'disputed' };
    return { url, outcome: agreeing.includes(server) ? outcome : 'lied' };
  });

  // A signature outweighs any number of servers.
  const signed = candidates.find((it) => it.record && isSigned(it.record));
  if (signed || isUnrivalled) return { record: signed?.record ?? record, servers };
  return { flaw: "the ring's servers disagree, and no answer is signed", servers };
}
