/** What rings and enclaves add: their addresses, lists, messages and evidence. */

import { deepEqual, equal, ok } from 'node:assert/strict';
import { ed25519 } from '@noble/curves/ed25519.js';
import { loadAttest, verifyAttestation } from '#sdk/lookup/enclave/verify.js';
import { Ring } from '#sdk/lookup/ring/placement.js';
import { parseDirectory } from '#sdk/net/directory-url.js';
import { parseAttestation } from '#sdk/wire/enclave.js';
import { RING_FILE } from '#sdk/wire/ring.js';
import { openFile } from '#sdk/wire/signed-file.js';
import { decodeClaim, decodeParts, encodeParts } from '#service/directory/ring/messages.js';
import { parseRingSettings } from '#service/directory/ring/settings.js';
import { testRoot } from '../../service-node/test/support/quotes.js';
import { coded, worded } from '../target.js';

const attest = await loadAttest();
const DIGITS = 'ab'.repeat(32);
const SECRET = new Uint8Array(32).fill(1);
const SIGNER = Buffer.from(ed25519.getPublicKey(SECRET)).toString('hex');
const SETTINGS = `servers = 2
enclave = "${DIGITS}"
tcb = ["SWHardeningNeeded"]
[[member]]
url = "a.example"
family = "ours"
[[member]]
url = "https://b.example:8443"
`;
const LIST = { from: 1, until: 2, random: DIGITS, ...parseRingSettings(SETTINGS, '/') };

const root = testRoot(0);
const POLICY = {
  required: { measurement: DIGITS, tcb: [] },
  attestationPolicy: { root: root.digest },
};
const QUOTE = root.quote({
  measurement: DIGITS,
  reportData: attest.binding(Buffer.from(DIGITS, 'hex'), 0),
});
const EVIDENCE = {
  attester: 'dcap',
  epoch: 0,
  key: DIGITS,
  quote: QUOTE.toString('base64url'),
  collateral: root.collateral,
};
/** The header and the report, which the quote's first signature covers. */
const SIGNED_BYTES = 432;

function judge(attestation) {
  verifyAttestation(attest, attestation, POLICY, 0);
  return attestation;
}

const leavesModuleWhole = (error) =>
  !(error instanceof WebAssembly.RuntimeError || error instanceof TypeError);

export const backends = {
  'directory-kind': {
    samples: [
      `a.example#ring=${DIGITS}&or=b.example`,
      `https://a.example/#enclave=${DIGITS}`,
      `a.example#hidden=${DIGITS}&rows=6144`,
    ],
    parse: parseDirectory,
    refusal: coded('invalid-argument'),
    check: (directory) =>
      equal(JSON.stringify(parseDirectory(directory.url)), JSON.stringify(directory)),
  },
  'ring-settings': {
    samples: [SETTINGS],
    parse: (text) => parseRingSettings(text, '/'),
    refusal: worded(/^(line \d+|as a whole): (?!.*(Cannot read|is not a function|Invalid URL))/),
    check: ({ servers, threshold, members }) =>
      ok(threshold < servers && servers <= members.length),
  },
  'ring-list': {
    samples: [JSON.stringify({ version: 1, issued: 1, lists: [LIST] })],
    // Signed anew, or the signature would be all that is tried.
    parse(json) {
      const signature = ed25519.sign(Buffer.from(`Postern ring v1\0${json}`), SECRET);
      return openFile(RING_FILE, `${json}\n${Buffer.from(signature).toString('hex')}`, SIGNER);
    },
    refusal: coded('malformed'),
    check({ lists: [list] }) {
      equal(new Set(new Ring(list).blockOf(SECRET).urls).size, list.servers);
    },
  },
  'ring-claim': {
    samples: [Buffer.from(`01${DIGITS}01${DIGITS}00`, 'hex')],
    parse: decodeClaim,
    refusal: coded('malformed'),
    check: (entries, input) => equal(1 + 33 * entries.length, input.length),
  },
  'ring-parts': {
    samples: [Buffer.from('00000207070100010a', 'hex')],
    parse: decodeParts,
    refusal: coded('malformed'),
    check: (parts) => deepEqual(decodeParts(encodeParts(parts)), parts),
  },
  attestation: {
    samples: [JSON.stringify(EVIDENCE)],
    parse: (text) => judge(parseAttestation(text)),
    refusal: leavesModuleWhole,
    check: ({ key, epoch }) => deepEqual([key, epoch], [DIGITS, 0]),
  },
  'sgx-quote': {
    samples: [QUOTE],
    parse: (quote) => judge({ ...EVIDENCE, quote: Buffer.from(quote).toString('base64url') }),
    refusal: leavesModuleWhole,
    check: (_, quote) =>
      ok(QUOTE.subarray(0, SIGNED_BYTES).equals(quote.subarray(0, SIGNED_BYTES))),
  },
};
