/** Checks what a directory served, and keeps only what the service itself has signed. */

import { hex } from '@scure/base';
import type { Service } from '../../wasm-core/pkg/onion/onion.js';
import { messageOf } from '../errors.js';
import { type Onion, withFreed } from '../onion/module.js';
import { equalPublic, readUint16, split, toBase64url } from '../wire/bytes.js';
import { decodeCommittedKeys } from '../wire/committed-keys.js';
import { decodeRecord } from '../wire/directory.js';
import type { DecodedAnswer } from './directory-client.js';
import type { FoundDescriptor, IntroductionPoint, ProofOfWork, TokenKey } from './result.js';

export interface Subject {
  service: Service;
  period: number;
  clientKey: Uint8Array | undefined;
  now: number;
}

/** Its `flaw` may also say why a part was rejected. */
export interface Findings extends Omit<DecodedAnswer, 'record'> {
  descriptor?: FoundDescriptor;
  tokenKeys?: TokenKey[];
}

/** As the module describes a descriptor's contents. */
interface Contents {
  introductionPoints: (Omit<IntroductionPoint, 'addresses' | 'fingerprint'> & { links: Link[] })[];
  proofOfWork: ProofOfWork | null;
}

interface Link {
  type: number;
  hex: string;
}

const LINK = { ipv4: 0, ipv6: 1, fingerprint: 2 };

export function readRecord(onion: Onion, subject: Subject, record?: Uint8Array): Findings {
  const findings: Findings = {};
  const { descriptor, commitments } = decodeRecord(record ?? new Uint8Array());
  // One bad part is no reason to lose the other.
  try {
    if (descriptor.length > 0) findings.descriptor = readDescriptor(onion, subject, descriptor);
  } catch (error) {
    findings.flaw = messageOf(error);
  }
  try {
    if (commitments.length > 0) findings.tokenKeys = readTokenKeys(onion, subject, commitments);
  } catch (error) {
    findings.flaw ??= messageOf(error);
  }
  return findings;
}

function readDescriptor(onion: Onion, subject: Subject, packed: Uint8Array): FoundDescriptor {
  const { service, period, clientKey, now } = subject;
  return withFreed(onion.Descriptor.fromPacked(packed, now), (descriptor) => {
    if (!equalPublic(descriptor.blindedKey(), service.blindedKey())) {
      throw new Error('the descriptor is for another address or time period');
    }
    let contents: Contents | undefined;
    try {
      contents = JSON.parse(descriptor.open(service, clientKey, now));
    } catch (error) {
      if (!(error instanceof Error && error.name.endsWith('ClientKey'))) throw error;
    }
    return {
      text: descriptor.text(),
      period,
      revision: descriptor.revision().toString(),
      expires: descriptor.expires(),
      locked: contents === undefined,
      introductionPoints: (contents?.introductionPoints ?? []).map(({ links, ...keys }) => ({
        addresses: links.flatMap(addressIn),
        fingerprint: links.find(({ type }) => type === LINK.fingerprint)?.hex.toUpperCase() ?? null,
        ...keys,
      })),
      proofOfWork: contents?.proofOfWork ?? null,
    };
  });
}

function addressIn(link: Link): string[] {
  const bytes = hex.decode(link.hex);
  const [host, port] = [bytes.subarray(0, -2), readUint16(bytes.subarray(-2))];
  if (link.type === LINK.ipv4 && host.length === 4) return [`${host.join('.')}:${port}`];
  if (link.type !== LINK.ipv6 || host.length !== 16) return [];
  const groups = split(host, 2).map((group) => readUint16(group).toString(16));
  return [`[${groups.join(':')}]:${port}`];
}

function readTokenKeys(onion: Onion, { service, now }: Subject, bytes: Uint8Array): TokenKey[] {
  const entries = withFreed(new onion.Commitments(bytes, now), (list) => list.open(service));
  const keys = decodeCommittedKeys(entries);
  return keys.map(({ publicKey, ...fields }) => ({ ...fields, key: toBase64url(publicKey) }));
}
