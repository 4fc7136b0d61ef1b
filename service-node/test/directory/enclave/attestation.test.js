import { describe, expect, test } from 'vitest';
import { loadAttest, verifyAttestation } from '#sdk/lookup/enclave/verify.js';
import { epochAt } from '#sdk/wire/enclave.js';
import { publicFile, publicVectors } from '../../../../sdk-ts/test/support/fixtures.js';
import { HOUR, NOW } from '../../support/directory.js';
import { MEASUREMENT } from '../../support/gramine.js';
import { testRoot } from '../../support/quotes.js';

const attest = await loadAttest();
const KEY = '09'.repeat(32);

describe("a quote from Intel's hardware", () => {
  const [VALID_FROM, DATE, VALID_UNTIL] = [1_750_330_571, 1_751_328_000, 1_752_919_278];
  const MRENCLAVE = '33d8736db756ed4997e04ba358d27833188f1932ff7b1d156904d3f560452fbb';
  const STATUS = 'ConfigurationAndSWHardeningNeeded';

  function sample(context) {
    const collateral = publicVectors('sgx/sgx_quote_collateral.json', context);
    const quote = publicFile('sgx/sgx_quote.bin', context);
    const verify = (at, bytes = quote, changes = {}) =>
      attest.verifyQuote(bytes, JSON.stringify({ ...collateral, ...changes }), undefined, at);
    const judge =
      (required, attestationPolicy = {}) =>
      () => {
        const evidence = {
          attester: 'dcap',
          epoch: epochAt(DATE),
          key: KEY,
          quote: quote.toString('base64url'),
          collateral,
        };
        verifyAttestation(attest, evidence, { required, attestationPolicy }, DATE);
      };
    return { quote, collateral, verify, judge };
  }

  test('verifies at its date, and at no time outside its collateral', (context) => {
    const { verify } = sample(context);
    for (const at of [VALID_FROM, DATE, VALID_UNTIL]) {
      const { measurement, reportData, status } = verify(at);
      expect([Buffer.from(measurement).toString('hex'), status]).toEqual([MRENCLAVE, STATUS]);
      expect(Buffer.from(reportData).toString()).toBe('Hello, world!'.padEnd(64, '\0'));
    }
    expect(() => verify(VALID_FROM - 1)).toThrow(/future/);
    expect(() => verify(VALID_UNTIL + 1)).toThrow(/expired/i);
    expect(() => verify(NOW)).toThrow(/expired/i);
  });

  test('fails when it or its collateral is altered', (context) => {
    const { quote, collateral, verify } = sample(context);
    // The attributes, the measurement, the report data, the signature, the key and the quoting enclave.
    for (const offset of [96, 112, 368, 440, 510, 600]) {
      expect(() => verify(DATE, quote.with(offset, quote[offset] ^ 1)), `${offset}`).toThrow(
        /invalid|mismatch/,
      );
    }
    expect(() => verify(DATE, quote.subarray(0, 1000))).toThrow(/decode/);
    const tcb_info = collateral.tcb_info.replace(STATUS, 'UpToDate');
    expect(() => verify(DATE, quote, { tcb_info })).toThrow(/Signature is invalid/);
  });

  test('is not enough: status, measurement, root and key are each held against it', (context) => {
    const { judge } = sample(context);
    const right = { measurement: MRENCLAVE, tcb: [STATUS] };
    expect(judge({ ...right, tcb: ['SWHardeningNeeded'] })).toThrow(`status is ${STATUS}`);
    expect(judge({ ...right, measurement: MEASUREMENT })).toThrow(`measurement is ${MRENCLAVE}`);
    expect(judge(right, { root: testRoot(DATE).digest })).toThrow('given root');
    // Its report data is a greeting, so this is as far as it can get.
    expect(judge(right)).toThrow('does not vouch for its key');
  });
});

describe('under a test root', () => {
  const good = testRoot(NOW);
  const outdated = testRoot(NOW, { status: 'OutOfDate' });
  const reportData = attest.binding(Buffer.from(KEY, 'hex'), epochAt(NOW));

  function judge({
    root = good,
    claims,
    evidence,
    tcb = [],
    attestationPolicy = { root: root.digest },
    at = NOW,
  } = {}) {
    const quote = root
      .quote({ measurement: MEASUREMENT, reportData, ...claims })
      .toString('base64url');
    const attestation = {
      attester: 'dcap',
      epoch: epochAt(NOW),
      key: KEY,
      quote,
      collateral: root.collateral,
      ...evidence,
    };
    verifyAttestation(
      attest,
      attestation,
      { required: { measurement: MEASUREMENT, tcb }, attestationPolicy },
      at,
    );
    return 'trusted';
  }
  const simulated = {
    attester: 'simulated',
    quote: Buffer.concat([Buffer.from(MEASUREMENT, 'hex'), reportData]).toString('base64url'),
  };

  test.each([
    ['all is right', {}],
    ["the client's clock is an hour off", { at: NOW + HOUR }],
    ['the status is allowed', { root: testRoot(NOW, { status: 'OutOfDate' }), tcb: ['OutOfDate'] }],
    [
      'the user allows the status',
      { root: outdated, attestationPolicy: { root: outdated.digest, tcb: ['OutOfDate'] } },
    ],
    [
      'simulation is allowed',
      { evidence: simulated, attestationPolicy: { allowsSimulated: true } },
    ],
  ])('a key is trusted when %s', (_, changes) => {
    expect(judge(changes)).toBe('trusted');
  });

  test.each([
    ["only Intel's root is trusted", { attestationPolicy: {} }, /CRL/],
    ['the enclave is in debug mode', { claims: { isDebug: true } }, /Debug/],
    ['it runs another program', { claims: { measurement: KEY } }, /another program/],
    ['the status is not allowed', { root: testRoot(NOW, { status: 'OutOfDate' }) }, /OutOfDate/],
    [
      "the machine's certificate is revoked",
      { root: testRoot(NOW, { isRevoked: true }) },
      /Revoked/,
    ],
    ['the host puts its own key in', { evidence: { key: '0a'.repeat(32) } }, /vouch/],
    ['the host changes the epoch', { evidence: { epoch: epochAt(NOW) + 1 } }, /vouch/],
    ['the quote is old', { at: NOW + 2 * HOUR }, /not for this hour/],
    [
      'there is no collateral',
      { evidence: { collateral: undefined }, attestationPolicy: {} },
      /collateral/,
    ],
    ['it is simulated', { evidence: simulated }, /simulated/],
    ['a simulation claims to be real', { evidence: { quote: simulated.quote } }, /decode/],
  ])('a key is refused when %s', (_, changes, reason) => {
    expect(() => judge(changes)).toThrow(reason);
  });
});
