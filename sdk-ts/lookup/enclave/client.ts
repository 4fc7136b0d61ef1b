/** Lookups and uploads at a directory in an enclave. Each has one size, whatever is in it. */

import { PosternError } from '../../errors.js';
import { loadOnion, withFreed } from '../../onion/module.js';
import { afterLength, type Bytes, fromUtf8, withLength } from '../../wire/bytes.js';
import { MAX_PACKED_BYTES, PART_KINDS } from '../../wire/directory.js';
import { ENCLAVE_ROUTES, UPLOAD_BYTES, VERDICTS } from '../../wire/enclave.js';
import { NO_REUSE, type UndecodedAnswer, type Uploader, upload } from '../directory-client.js';
import { type EnclaveAccess, openChannel } from './channel.js';

export async function retrieve(
  access: EnclaveAccess,
  keys: Uint8Array[],
): Promise<UndecodedAnswer[]> {
  const channel = await openChannel(access);
  const send = (request: Bytes): Promise<Uint8Array> =>
    access.client.read(ENCLAVE_ROUTES.lookup, request, { headers: NO_REUSE });
  const rows: Uint8Array[] = [];
  for (const key of keys) rows.push(await channel.exchange('lookup', key, send));
  return rows.map((row) => () => ({ record: afterLength(row) }));
}

export function enclaveUploader(access: EnclaveAccess): Uploader {
  const { client, clock } = access;
  const refused = (why: string): PosternError =>
    new PosternError('directory-refused', `the enclave at ${client.origin.host} refused: ${why}`);
  const send = async (request: Bytes): Promise<Uint8Array> => {
    const reply = await upload(client, ENCLAVE_ROUTES.upload, request);
    if (reply.status !== 200) throw client.refused(reply);
    return reply.body;
  };

  return async (kind, body) => {
    const bytes = kind === 'descriptor' ? await pack(body, clock()) : body;
    if (bytes.length > MAX_PACKED_BYTES) throw refused('too-large');
    const message = new Uint8Array(UPLOAD_BYTES);
    message[0] = PART_KINDS.indexOf(kind);
    message.set(withLength(bytes), 1);
    const verdict = await (await openChannel(access)).exchange('upload', message, send);
    const code = VERDICTS[verdict[0] ?? -1] ?? 'invalid';
    if (code === 'stored') return undefined;
    return { code, content: afterLength(verdict.subarray(1)), error: refused(code) };
  };
}

async function pack(text: Uint8Array, now: number): Promise<Uint8Array> {
  const { Descriptor } = await loadOnion();
  return withFreed(Descriptor.fromText(fromUtf8(text), now), (it) => it.packed());
}
