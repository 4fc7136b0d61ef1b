import type { IncomingMessage } from 'node:http';
import { headersForSite, OURS } from '../gate/forwarded-headers.js';
import { pairsOf } from './head.js';

const CARRIERS = /^(cookie|authorization)$/i;

/**
 * Takes tokens, passes and `Postern-*` headers out of each of the request's three views of them.
 * Returns a stand-in that still has them, for the gate.
 */
export function hideFromApp(request: IncomingMessage): IncomingMessage {
  const { headers, headersDistinct, rawHeaders } = request;
  const isCarrier = ([name]: [string, unknown]): boolean => CARRIERS.test(name);
  const isKept = ([name]: [string, unknown]): boolean => !OURS.test(name) && !CARRIERS.test(name);
  const cleaned = pairsOf(headersForSite(request)).filter(isCarrier);

  request.rawHeaders = [...pairsOf(rawHeaders).filter(isKept), ...cleaned].flat();
  request.headers = Object.fromEntries(Object.entries(headers).filter(isKept));
  request.headersDistinct = Object.fromEntries(Object.entries(headersDistinct).filter(isKept));
  for (const [rawName, value] of cleaned) {
    const name = rawName.toLowerCase();
    const values = [...(request.headersDistinct[name] ?? []), value];
    request.headersDistinct[name] = values;
    request.headers[name] = name === 'cookie' ? values.join('; ') : values[0];
  }
  return Object.create(request, { headers: { value: headers }, rawHeaders: { value: rawHeaders } });
}
