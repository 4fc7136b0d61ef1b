/**
 * How a directory is named. What follows `#` is never sent, and says what kind it is and whom to trust:
 *
 *     http://NAME.onion
 *     http://NAME.onion/#ring=KEY&or=OTHER.onion
 *     http://NAME.onion/#enclave=MEASUREMENT&tcb=SWHardeningNeeded
 */

import { PosternError } from '../errors.js';
import { type EnclaveTerms, TCB_STATUSES } from '../wire/enclave.js';

export type Directory = (Named & { kind: 'lattice' }) | RingDirectory | EnclaveDirectory;

interface Named {
  url: URL;
  origin: URL;
}

export interface RingDirectory extends Named {
  kind: 'ring';
  /** The Ed25519 key that signs the list of members, in hexadecimal. */
  signer: string;
  /** Where to get that list: `origin` and the others. */
  sources: URL[];
  leniency: Leniency;
}

export interface EnclaveDirectory extends Named {
  kind: 'enclave';
  terms: EnclaveTerms;
  leniency: Leniency;
}

/** For tests. Only the user can grant these, never a server or a ring's list. */
export interface Leniency {
  allowsSimulated: boolean;
  /** The SHA-256 of a root certificate to trust in place of Intel's, in hexadecimal. */
  root: string | undefined;
}

const PARAMETERS = {
  ring: ['ring', 'or', 'allow', 'root'],
  enclave: ['enclave', 'tcb', 'allow', 'root'],
};
const MAX_SOURCES = 8;

export function parseDirectory(directory: string | URL): Directory {
  const [, place = '', fragment] = /^([^#]*)(?:#(.*))?$/s.exec(String(directory).trim()) ?? [];
  const origin = directoryOrigin(place);
  if (fragment === undefined) return { kind: 'lattice', url: origin, origin };

  const url = new URL(`#${fragment}`, origin);
  const parameters = new URLSearchParams(fragment);
  const kind = parameters.has('ring') ? 'ring' : 'enclave';
  if (!parameters.has(kind)) throw invalid('after # comes ring=KEY or enclave=MEASUREMENT');
  if (![...parameters.keys()].every((name) => PARAMETERS[kind].includes(name))) {
    throw invalid(`after # only these go together: ${PARAMETERS[kind].join(', ')}`);
  }
  const leniency = {
    allowsSimulated: among(parameters, 'allow', ['simulated']).length > 0,
    root: parameters.has('root') ? hexadecimal(parameters, 'root') : undefined,
  };
  const pinned = hexadecimal(parameters, kind);
  if (kind === 'enclave') {
    const terms = { measurement: pinned, tcb: among(parameters, 'tcb', TCB_STATUSES) };
    return { kind, url, origin, terms, leniency };
  }
  const sources = [origin, ...parameters.getAll('or').map(directoryOrigin)];
  if (sources.length > MAX_SOURCES) throw invalid(`or may be given ${MAX_SOURCES - 1} times`);
  return { kind, url, origin, signer: pinned, sources, leniency };
}

export function isForTests(directory: Directory): boolean {
  if (directory.kind === 'lattice') return false;
  return directory.leniency.allowsSimulated || directory.leniency.root !== undefined;
}

/** As with curl, `http://` may be left out. */
export function directoryOrigin(directory: string | URL): URL {
  const text = String(directory).trim();
  const full = /^[^/?#]*:\/\//.test(text) ? text : `http://${text}`;
  const url = URL.canParse(full) ? new URL(full) : undefined;
  if (url === undefined || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`) {
    throw invalid('a directory is an http or https URL with no path');
  }
  return url;
}

function hexadecimal(parameters: URLSearchParams, name: string): string {
  const value = parameters.getAll(name).join();
  if (/^[0-9a-f]{64}$/i.test(value)) return value.toLowerCase();
  throw invalid(`${name} must be given once, as 64 hexadecimal digits`);
}

function among<Word extends string>(
  parameters: URLSearchParams,
  name: string,
  words: readonly Word[],
): Word[] {
  return parameters.getAll(name).map((value) => {
    const word = words.find((it) => it === value);
    if (word === undefined) throw invalid(`${name} may be ${words.join(', ')}`);
    return word;
  });
}

function invalid(message: string): PosternError {
  return new PosternError('invalid-argument', message);
}
