import type { IncomingMessage } from 'node:http';
import { addressHeaders, valueForSite } from '../http/forwarded-headers.js';
import { pairsOf } from './head.js';

/**
 * Leaves in each of the request's three views of its headers what the proxy would give a site.
 * Returns a stand-in that still has them all, for the gate.
 */
export function hideFromApp(request: IncomingMessage, trustForwarded: boolean): IncomingMessage {
  const { headers, headersDistinct, rawHeaders } = request;
  const changed = new Set<string>();
  const kept = pairsOf(rawHeaders).flatMap(([name, given]) => {
    const value = valueForSite(name.toLowerCase(), given, trustForwarded);
    if (value !== given) changed.add(name.toLowerCase());
    return value === undefined ? [] : [name, value];
  });
  const added = addressHeaders(kept, trustForwarded);
  for (const [name] of pairsOf(added)) changed.add(name.toLowerCase());

  const isSame = ([name]: [string, unknown]): boolean => !changed.has(name);
  request.rawHeaders = [...kept, ...added];
  request.headers = Object.fromEntries(Object.entries(headers).filter(isSame));
  request.headersDistinct = Object.fromEntries(Object.entries(headersDistinct).filter(isSame));
  for (const [rawName, value] of pairsOf(request.rawHeaders)) {
    const name = rawName.toLowerCase();
    if (!changed.has(name)) continue;
    const values = [...(request.headersDistinct[name] ?? []), value];
    request.headersDistinct[name] = values;
    request.headers[name] = name === 'cookie' ? values.join('; ') : values[0];
  }
  // The proxy passes no trailers, which could hold any of these.
  const dropTrailers = (): unknown =>
    Object.assign(request, { trailers: {}, trailersDistinct: {}, rawTrailers: [] });
  if (request.complete) dropTrailers();
  else request.prependListener('end', dropTrailers);
  return Object.create(request, { headers: { value: headers }, rawHeaders: { value: rawHeaders } });
}
