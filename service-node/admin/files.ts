/** The two files in the data folder by which commands find a running gate. */

import { readFile, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import * as v from 'valibot';
import { messageOf } from '../../sdk-ts/errors.js';
import { digitsOfSecret, loadSecret } from '../issuer/secret.js';
import { cannotUse } from '../store/cannot-use.js';

export interface Address {
  host: string;
  port: number;
}

const VERSION = 1;
const Note = v.object({ version: v.literal(VERSION), host: v.string(), port: v.number() });

export const secretFileIn = (data: string): string => join(data, 'admin-secret');
const noteFileIn = (data: string): string => join(data, 'admin.json');

/** It is apart from the gate's secret, so that it can be shared or replaced without voiding tokens. */
export async function ensureSecret(data: string): Promise<string> {
  const path = secretFileIn(data);
  await loadSecret(path).catch(cannotUse(`the admin secret ${path}`));
  return readSecret(path);
}

export function readSecret(path: string): Promise<string> {
  return readFile(path, 'utf8')
    .then(digitsOfSecret)
    .catch(cannotUse(`the admin secret ${path}`));
}

/** Resolves to a function that takes the note away, unless another gate has replaced it. */
export async function noteAddress(data: string, address: Address): Promise<() => Promise<void>> {
  const [path, text] = [noteFileIn(data), `${JSON.stringify({ version: VERSION, ...address })}\n`];
  const draft = `${path}.${address.port}`;
  await writeFile(draft, text, { mode: 0o600 });
  await rename(draft, path);
  return async () => {
    if ((await readFile(path, 'utf8').catch(() => {})) === text) await rm(path, { force: true });
  };
}

export async function findAddress(data: string): Promise<Address> {
  const path = noteFileIn(data);
  try {
    const note = v.safeParse(Note, JSON.parse(await readFile(path, 'utf8')));
    if (!note.success) throw new Error('it is damaged, or from a newer Postern');
    return { host: note.output.host, port: note.output.port };
  } catch (cause) {
    const message =
      (cause as NodeJS.ErrnoException).code === 'ENOENT'
        ? `no gate is running from ${data}, or it was started without --admin`
        : `cannot use ${path}: ${messageOf(cause)}`;
    throw new Error(message, { cause });
  }
}
