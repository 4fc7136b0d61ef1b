/** SGX quotes under a root of our own, laid out as Intel's are. It shares no code with the verifier. */

import { createHash, generateKeyPairSync, sign } from 'node:crypto';

const DAY = 86_400;
const SGX = '1.2.840.113741.1.13.1';
const QE_VENDOR = '939a7233f79c4ca9940a0db3957f0607';
const FMSPC = '00a067110000';

const fromHex = (digits) => Buffer.from(digits, 'hex');
const sha256 = (...parts) => createHash('sha256').update(Buffer.concat(parts)).digest();
const iso = (seconds) => new Date(seconds * 1000).toISOString().replace('.000', '');

function littleEndian(value, length) {
  const bytes = Buffer.alloc(length);
  bytes.writeUIntLE(value, 0, length);
  return bytes;
}

function der(tag, ...parts) {
  const body = Buffer.concat(parts.map((part) => Buffer.from(part)));
  const { length } = body;
  const size =
    length < 128 ? [length] : length < 256 ? [0x81, length] : [0x82, length >> 8, length];
  return Buffer.concat([Buffer.from([tag, ...size]), body]);
}

function oid(dotted) {
  const [first, second, ...rest] = dotted.split('.').map(Number);
  const digits = (arc, flag) => [...(arc > 127 ? digits(arc >> 7, 128) : []), (arc & 127) | flag];
  return der(6, [40 * first + second, ...rest.flatMap((arc) => digits(arc, 0))]);
}

const sequence = (...parts) => der(0x30, ...parts);
const integer = (value) => der(2, [value]);
const octets = (bytes) => der(4, bytes);
const time = (seconds) => der(0x17, iso(seconds).replace(/^..|[-:T]/g, ''));
const extension = (id, value) => sequence(oid(id), octets(value));
const ECDSA_SHA256 = sequence(oid('1.2.840.10045.4.3.2'));

function party(commonName) {
  const name = sequence(der(0x31, sequence(oid('2.5.4.3'), der(12, commonName))));
  return { name, ...generateKeyPairSync('ec', { namedCurve: 'P-256' }) };
}

const keyInfo = ({ publicKey }) => publicKey.export({ format: 'der', type: 'spki' });
const signRaw = ({ privateKey }, bytes) =>
  sign('sha256', Buffer.from(bytes), { key: privateKey, dsaEncoding: 'ieee-p1363' });
const signedBy = ({ privateKey }, body) =>
  sequence(body, ECDSA_SHA256, der(3, [0], sign('sha256', body, privateKey)));
const pem = (...certificates) =>
  certificates
    .map(
      (it) =>
        `-----BEGIN CERTIFICATE-----\n${it.toString('base64').replace(/.{1,64}/g, '$&\n')}-----END CERTIFICATE-----\n`,
    )
    .join('');

function report({ measurement = '', reportData, isDebug }) {
  const bytes = Buffer.alloc(384);
  bytes[48] = isDebug ? 0x07 : 0x05;
  bytes.set(fromHex(measurement), 64);
  bytes.set(reportData, 320);
  return bytes;
}

/** Valid from `now`, or a little before, for 30 days. `status` is what it says of its one machine. */
export function testRoot(now, { status = 'UpToDate', isRevoked = false } = {}) {
  const [from, until] = [Math.max(0, now - DAY), now + 30 * DAY];
  const [root, platforms, machine, tcbSigner] = ['root', 'platforms', 'machine', 'TCB'].map((it) =>
    party(`Postern test ${it}`),
  );
  const certify = (serial, subject, issuer, only) => {
    const validity = sequence(time(from), time(until));
    const fields = [
      integer(serial),
      ECDSA_SHA256,
      issuer.name,
      validity,
      subject.name,
      keyInfo(subject),
    ];
    return signedBy(issuer, sequence(der(0xa0, integer(2)), ...fields, der(0xa3, sequence(only))));
  };
  const revocations = (issuer, serials) => {
    const entries =
      serials.length > 0 ? sequence(...serials.map((it) => sequence(integer(it), time(from)))) : [];
    const number = der(0xa0, sequence(extension('2.5.29.20', integer(1))));
    const body = sequence(
      integer(1),
      ECDSA_SHA256,
      issuer.name,
      time(from),
      time(until),
      entries,
      number,
    );
    return signedBy(issuer, body).toString('hex');
  };

  const authority = extension('2.5.29.19', sequence(der(1, [0xff])));
  const field = (arc, value) => sequence(oid(`${SGX}.${arc}`), value);
  const identity = sequence(
    field(1, octets(Buffer.alloc(16))),
    field(2, sequence(field('2.17', integer(0)), field('2.18', octets(Buffer.alloc(16))))),
    field(3, octets([0, 0])),
    field(4, octets(fromHex(FMSPC))),
    field(5, der(10, [0])),
  );
  const rootCertificate = certify(1, root, root, authority);
  const issuers = [certify(2, platforms, root, authority), rootCertificate];
  const machineChain = pem(certify(3, machine, platforms, extension(SGX, identity)), ...issuers);
  const signerChain = pem(
    certify(4, tcbSigner, root, extension('2.5.29.19', sequence())),
    rootCertificate,
  );

  const dates = { issueDate: iso(from), nextUpdate: iso(until), tcbEvaluationDataNumber: 1 };
  const level = (tcb, tcbStatus) => [{ tcb, tcbDate: iso(from), tcbStatus }];
  const tcbInfo = JSON.stringify({
    ...{ id: 'SGX', version: 3, ...dates, fmspc: FMSPC, pceId: '0000', tcbType: 0 },
    tcbLevels: level({ sgxtcbcomponents: Array(16).fill({ svn: 0 }), pcesvn: 0 }, status),
  });
  const qeIdentity = JSON.stringify({
    ...{ id: 'QE', version: 2, ...dates, miscselect: '00000000', miscselectMask: 'ffffffff' },
    ...{ attributes: '05'.padEnd(32, '0'), attributesMask: 'f'.repeat(32) },
    ...{ mrsigner: '0'.repeat(64), isvprodid: 0, tcbLevels: level({ isvsvn: 0 }, 'UpToDate') },
  });

  const quoting = party('quoting enclave');
  const [quotingKey, nonce] = [keyInfo(quoting).subarray(-64), Buffer.alloc(32)];
  const quotingReport = report({ reportData: sha256(quotingKey, nonce) });
  return {
    digest: sha256(rootCertificate).toString('hex'),
    collateral: {
      pck_crl_issuer_chain: pem(...issuers),
      root_ca_crl: revocations(root, []),
      pck_crl: revocations(platforms, isRevoked ? [3] : []),
      tcb_info_issuer_chain: signerChain,
      tcb_info: tcbInfo,
      tcb_info_signature: signRaw(tcbSigner, tcbInfo).toString('hex'),
      qe_identity_issuer_chain: signerChain,
      qe_identity: qeIdentity,
      qe_identity_signature: signRaw(tcbSigner, qeIdentity).toString('hex'),
    },
    /** Of `{ measurement, reportData, isDebug }`. */
    quote(claims) {
      const header = fromHex(`030002000000000000000000${QE_VENDOR}`.padEnd(96, '0'));
      const signed = Buffer.concat([header, report(claims)]);
      const evidence = Buffer.concat([
        ...[signRaw(quoting, signed), quotingKey, quotingReport, signRaw(machine, quotingReport)],
        ...[littleEndian(nonce.length, 2), nonce],
        ...[littleEndian(5, 2), littleEndian(machineChain.length, 4), Buffer.from(machineChain)],
      ]);
      return Buffer.concat([signed, littleEndian(evidence.length, 4), evidence]);
    },
  };
}
