/**
 * The secrets that sign a site's key commitments, one for each period. Stored, they are JSON:
 *
 *     { "version": 1, "address", "period-minutes", "first-period", "signers": [base64url, ...] }
 */

import { existsSync } from 'node:fs';
import * as v from 'valibot';
import type { Onion } from '../../../sdk-ts/onion/module.js';
import { fromBase64url, toBase64url } from '../../../sdk-ts/wire/bytes.js';
import { wholeNumber } from '../../../sdk-ts/wire/json.js';
import { cannot, cannotUse } from '../../common/errors.js';
import { readSecretFile, writePrivateFile } from '../../common/secret-file.js';
import { decodeText } from '../../common/text-file.js';
import { withIdentity } from './identity.js';

export interface Signers {
  address: string;
  periodMinutes: number;
  firstPeriod: number;
  /** For that period and those that follow it. */
  secrets: Uint8Array[];
}

const VERSION = 1;
const count = wholeNumber(0);
const versioned = v.object({ version: count });
const schema = v.object({
  version: v.literal(VERSION),
  address: v.pipe(v.string(), v.regex(/^[a-z2-7]{56}\.onion$/)),
  'period-minutes': count,
  'first-period': count,
  signers: v.array(v.string()),
});

/** From the identity key at `keys`, for the periods from `first` to `last`. */
export function certify(
  onion: Onion,
  keys: string,
  { first, last, minutes }: { first: number; last: number; minutes: number },
): Promise<Signers> {
  return withIdentity(onion, keys, (identity) => ({
    address: identity.address(),
    periodMinutes: minutes,
    firstPeriod: first,
    secrets: Array.from({ length: last - first + 1 }, (_, at) =>
      identity.certify(first + at, minutes),
    ),
  }));
}

export function readSigners(path: string): Promise<Signers> {
  return read(path).catch(cannotUse(`the signers in ${path}`));
}

/** Replaces only an earlier file of the same service, and does so whole or not at all. */
export async function writeSigners(path: string, signers: Signers): Promise<void> {
  const write = async (): Promise<void> => {
    if (existsSync(path) && (await read(path)).address !== signers.address) {
      throw new Error('it holds the signers of another address');
    }
    await writePrivateFile(path, format(signers));
  };
  await write().catch(cannot(`write to ${path}`));
}

function read(path: string): Promise<Signers> {
  return readSecretFile(path, (bytes) => parse(decodeText(bytes)));
}

function format({ address, periodMinutes, firstPeriod, secrets }: Signers): string {
  const json: v.InferInput<typeof schema> = {
    version: VERSION,
    address,
    'period-minutes': periodMinutes,
    'first-period': firstPeriod,
    signers: secrets.map(toBase64url),
  };
  return `${JSON.stringify(json, null, 2)}\n`;
}

/** Its errors quote nothing, unlike those of the parsers: the text is secret. */
function parse(text: string): Signers {
  const { output: json } = v.safeParse(v.pipe(v.string(), v.parseJson()), text);
  if (v.is(versioned, json) && json.version > VERSION) {
    throw new Error('it was written by a newer version of Postern');
  }
  if (!v.is(schema, json)) throw new Error('it is not a file that postern certify wrote');
  return {
    address: json.address,
    periodMinutes: json['period-minutes'],
    firstPeriod: json['first-period'],
    secrets: json.signers.map((secret) => fromBase64url(secret, 'a signer')),
  };
}
