/** All that a relay stores: its link key, and the seed of today's secrets. */

import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { join } from 'node:path';
import { hex } from '@scure/base';
import type { Hornet } from '../../sdk-ts/relay/module.js';
import { createSecretFile, parseSecretFile, writePrivateFile } from '../common/secret-file.js';

export interface RelaySecret {
  identity: Uint8Array;
  day: number;
  seed: Uint8Array;
}

const FILE = 'relay-secret';
const PREFIX = 'postern-relay-secret-1';
const FORM = new RegExp(`^${PREFIX} ([0-9a-f]{64}) (\\d{1,5}) ([0-9a-f]{64})$`);
const LAST_DAY = 0xfffe;

export function parseRelaySecret(text: string): RelaySecret {
  const [, identity, day, seed] = FORM.exec(text.trim()) ?? [];
  if (identity === undefined || seed === undefined || Number(day) > LAST_DAY) {
    throw new Error("it is not a relay's secret, or has a newer format");
  }
  return { identity: hex.decode(identity), day: Number(day), seed: hex.decode(seed) };
}

export async function readSecret(folder: string): Promise<RelaySecret> {
  const path = join(folder, FILE);
  if (existsSync(path)) return parseSecretFile(path, parseRelaySecret);
  throw new Error(`${folder} has no relay's secret: postern relay card makes one`);
}

export async function createSecretIfMissing(folder: string, day: number): Promise<void> {
  const path = join(folder, FILE);
  if (existsSync(path)) return;
  await mkdir(folder, { recursive: true, mode: 0o700 });
  await createSecretFile(path, format({ identity: randomBytes(32), day, seed: randomBytes(32) }));
}

/** Each seed is a one-way function of the last, so a disk seized later reveals no earlier day. */
export function replaceSecret(folder: string, secret: RelaySecret): Promise<void> {
  return writePrivateFile(join(folder, FILE), `${format(secret)}\n`);
}

export function advanced(hornet: Hornet, secret: RelaySecret, toDay: number): RelaySecret {
  let { day, seed } = secret;
  for (; day < toDay; day++) seed = hornet.nextSeed(seed);
  return { ...secret, day, seed };
}

function format({ identity, day, seed }: RelaySecret): string {
  return `${PREFIX} ${hex.encode(identity)} ${day} ${hex.encode(seed)}`;
}
