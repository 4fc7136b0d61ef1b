/** The pass as a client sees it: an opaque cookie. */

import { PASS_COOKIE } from './names.js';

const SET_PASS = new RegExp(`^${PASS_COOKIE}=[\\w-]{1,256}(?=;|$)`);

export interface DeliveredPass {
  /** `postern=VALUE`, as it goes in a `Cookie` header. */
  pair: string;
  /** How long it lasts; 0 if the gate does not say. */
  seconds: number;
}

/** The pass among a response's `Set-Cookie` headers. */
export function passIn(setCookies: readonly string[]): DeliveredPass | undefined {
  for (const cookie of setCookies) {
    const [pair] = SET_PASS.exec(cookie) ?? [];
    if (pair) return { pair, seconds: Number(/; *max-age=(\d{1,9})/i.exec(cookie)?.[1] ?? 0) };
  }
  return undefined;
}

export function isPassPair(pair: string): boolean {
  return pair.trimStart().startsWith(`${PASS_COOKIE}=`);
}
