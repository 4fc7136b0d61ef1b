/** What every server here reads from a request: its route and its body. */

import type { IncomingMessage } from 'node:http';
import { readCapped } from '../../../sdk-ts/common/read-capped.js';
import type { Bytes } from '../../../sdk-ts/wire/bytes.js';

/** By path, and then by method. A handler for GET serves HEAD too. */
export type RouteTable<Handler> = ReadonlyMap<string, Partial<Record<string, Handler>>>;

/** Without a handler, `methods` are those that the path takes: none if it is unknown. */
export function findRoute<Handler>(
  routes: RouteTable<Handler>,
  { url = '', method = '' }: Pick<IncomingMessage, 'url' | 'method'>,
): { handler: Handler | undefined; methods: string[] } {
  const route = routes.get(pathOf(url)) ?? {};
  return { handler: route[method === 'HEAD' ? 'GET' : method], methods: Object.keys(route) };
}

export function queryOf({ url = '' }: IncomingMessage): URLSearchParams {
  return new URLSearchParams(url.replace(/^[^?]*/, ''));
}

/** Undefined if the body is longer than `maxBytes`. Rejects if it breaks off. */
export async function readBody(
  request: IncomingMessage,
  maxBytes: number,
  reserve?: (bytes: number) => void,
): Promise<Bytes | undefined> {
  const chunks = request.iterator({ destroyOnReturn: false });
  // What is left is dropped, not cut off, since a browser reads no answer until it has sent everything.
  const body = await readCapped(chunks, maxBytes, reserve).finally(() => request.resume());
  return body.length > maxBytes ? undefined : body;
}

export function pathOf(target: string): string {
  return target.replace(/\?.*/s, '');
}

export function hasBody({ headers }: IncomingMessage): boolean {
  return headers['transfer-encoding'] !== undefined || Number(headers['content-length']) > 0;
}

/** Node joins repeats of a header that it does not know, so this is never a list. */
export function headerOf(request: IncomingMessage, name: string): string | undefined {
  return request.headers[name]?.toString();
}
