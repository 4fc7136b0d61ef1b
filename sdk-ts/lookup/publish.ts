/** Hands a directory a descriptor or key commitments, with the work that it asks for. */

import type { Reply } from '../client/transport.js';
import { prove } from '../equix/prove.js';
import type { Bytes } from '../wire/bytes.js';
import { DIRECTORY_HEADERS, DIRECTORY_ROUTES } from '../wire/directory.js';
import { MAX_WORK_SECONDS } from '../wire/quote-life.js';
import { formatPayment, parseQuote, taskFor } from '../wire/work.js';
import { type DirectoryClient, refusalIn } from './directory-client.js';

/** The price can rise while we work. */
const PAYMENTS = 2;

/** With `mayBeHeld`, it is no failure if the directory has this revision already, or a later one. */
export async function publishDescriptor(
  directory: DirectoryClient,
  text: string,
  { mayBeHeld = false } = {},
): Promise<void> {
  const reply = await upload(directory, DIRECTORY_ROUTES.publish, new TextEncoder().encode(text));
  if (mayBeHeld && refusalIn(reply) === 'old-revision') return;
  if (reply.status !== 200) throw directory.refused(reply);
}

/** Resolves to the list that the directory holds, if `list` does not continue it. */
export async function publishCommitments(
  directory: DirectoryClient,
  list: Bytes,
): Promise<Uint8Array | undefined> {
  const reply = await upload(directory, DIRECTORY_ROUTES.commit, list);
  if (refusalIn(reply) === 'not-continued') return reply.body;
  if (reply.status !== 200) throw directory.refused(reply);
  return undefined;
}

async function upload(directory: DirectoryClient, path: string, body: Bytes): Promise<Reply> {
  let reply = await directory.ask(path, body);
  for (let paid = 0; paid < PAYMENTS && refusalIn(reply) === 'work-needed'; paid++) {
    const quote = parseQuote(new TextDecoder().decode(reply.body));
    const { signal, onProgress, maxSeconds = MAX_WORK_SECONDS } = directory.options;
    const proofs = await prove(taskFor(quote, body, 1), { signal, onProgress, maxSeconds });
    const headers = { [DIRECTORY_HEADERS.work]: formatPayment({ ...quote, proofs }) };
    reply = await directory.ask(path, body, headers);
  }
  return reply;
}
