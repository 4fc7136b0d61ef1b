/** Asks the site whom some cookies belong to. */

import { once } from 'node:events';
import type { ClientRequest, IncomingMessage, RequestOptions } from 'node:http';
import { pipeline, type Readable, type Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { readCapped } from '../../../sdk-ts/common/read-capped.js';
import { codeOf } from '../../common/errors.js';
import { headerOf } from '../../common/http/request.js';
import { decodeText } from '../../common/text-file.js';
import type { MembersSettings } from '../settings/members-table.js';

/** Makes a request to the site on a connection of its own. */
export type Send = (options: RequestOptions) => ClientRequest;

/** With no name, the cookies are nobody's. `failure` means that the site did not say. */
export interface Answer {
  name?: string | undefined;
  failure?: string;
}

const ANSWER_MS = 10_000;
const MAX_BODY_BYTES = 256 * 1024;
const MAX_NAME_LENGTH = 256;
const DECODERS = new Map<string, () => Transform>([
  ['gzip', createUnzip],
  ['deflate', createUnzip],
  ['br', createBrotliDecompress],
]);

export const UNKNOWN_CODING = 'it used a content coding that the gate cannot read';

/** Never rejects. */
export async function askSite(
  send: Send,
  settings: MembersSettings,
  visitorHeaders: Record<string, string>,
): Promise<Answer> {
  const signal = AbortSignal.timeout(ANSWER_MS);
  const accept = settings.json === undefined ? 'text/html, */*' : 'application/json';
  const headers = { ...visitorHeaders, accept, 'postern-probe': 'members' };
  let request: ClientRequest | undefined;
  try {
    request = send({ path: settings.path, headers, signal }).on('error', () => {});
    const [response] = (await once(request.end(), 'response')) as [IncomingMessage];
    const status = response.on('error', () => {}).statusCode ?? 0;
    if (status >= 500 || status === 429) return { failure: `status ${status}` };
    if (status < 200 || status > 299) return {};
    const { header } = settings;
    const body = header ? response : decoded(response);
    if (body === undefined) return { failure: UNKNOWN_CODING };
    const name = (header ? headerOf(response, header) : await nameIn(body, settings))?.trim();
    return { name: name && name.length <= MAX_NAME_LENGTH ? name : undefined };
  } catch (error) {
    return { failure: signal.aborted ? 'no answer in time' : (codeOf(error) ?? 'no valid answer') };
  } finally {
    request?.destroy();
  }
}

function decoded(response: IncomingMessage): Readable | undefined {
  const coding = response.headers['content-encoding']?.toLowerCase() ?? 'identity';
  if (coding === 'identity') return response;
  const decoder = DECODERS.get(coding)?.();
  return decoder && pipeline(response, decoder, () => {});
}

async function nameIn(
  stream: Readable,
  { json, text }: MembersSettings,
): Promise<string | undefined> {
  const body = decodeText(await readCapped(stream, MAX_BODY_BYTES));
  if (json !== undefined) return fieldOf(body, json);
  const [before = '', after = ''] = text?.split('*') ?? [];
  const found = body.indexOf(before);
  const end = found === -1 ? -1 : body.indexOf(after, found + before.length);
  return end === -1 ? undefined : body.slice(found + before.length, end);
}

/** A site may answer a stranger with its login page, and give a guest the id 0. */
function fieldOf(body: string, path: string): string | undefined {
  try {
    const step = (value: unknown, key: string): unknown =>
      Object.getOwnPropertyDescriptor(value, key)?.value;
    const value = path.split('.').reduce(step, JSON.parse(body));
    if (typeof value === 'number') return value > 0 ? String(value) : undefined;
    return typeof value === 'string' ? value : undefined;
  } catch {
    return undefined;
  }
}
