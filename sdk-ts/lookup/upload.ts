/** An upload, with the work that the server asks for it. */

import { prove } from '../equix/prove.js';
import type { Reply } from '../net/transport.js';
import { type Bytes, fromUtf8 } from '../wire/bytes.js';
import { DIRECTORY_HEADERS, DIRECTORY_ROUTES } from '../wire/directory.js';
import { formatPayment, MAX_WORK_SECONDS, parseQuote, taskFor } from '../wire/work.js';
import { type DirectoryClient, refusalIn, type Uploader } from './directory-client.js';

/** The price can rise while we work. */
const PAYMENTS = 2;

/** A server that reads what it is given. */
export function httpUploader(server: DirectoryClient): Uploader {
  return async (kind, body) => {
    const path = kind === 'descriptor' ? DIRECTORY_ROUTES.publish : DIRECTORY_ROUTES.commit;
    const reply = await upload(server, path, body);
    if (reply.status === 200) return undefined;
    return { code: refusalIn(reply), content: reply.body, error: server.refused(reply) };
  };
}

export async function upload(server: DirectoryClient, path: string, body: Bytes): Promise<Reply> {
  let reply = await server.ask(path, body);
  for (let paid = 0; paid < PAYMENTS && refusalIn(reply) === 'work-needed'; paid++) {
    const quote = parseQuote(fromUtf8(reply.body));
    const { signal, onProgress, maxSeconds = MAX_WORK_SECONDS } = server.options;
    const proofs = await prove(taskFor(quote, body, 1), { signal, onProgress, maxSeconds });
    const headers = { [DIRECTORY_HEADERS.work]: formatPayment({ ...quote, proofs }) };
    reply = await server.ask(path, body, { headers });
  }
  return reply;
}
