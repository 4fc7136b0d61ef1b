/** Finds and reads the cookie that tor's control port asks for. */

import { readFile, stat } from 'node:fs/promises';
import { TorError } from './errors.js';
import type { ReplyLine } from './replies.js';
import { unquote } from './torrc-syntax.js';

const COOKIE_BYTES = 32;

/** The file that an answer to PROTOCOLINFO names, or undefined if tor asks for no proof. */
export function cookieFileIn(lines: ReplyLine[]): string | undefined {
  const line = lines.find(({ text }) => text.startsWith('AUTH '))?.text ?? '';
  const methods = /METHODS=(\S+)/.exec(line)?.[1]?.split(',') ?? [];
  if (methods.includes('NULL')) return undefined;
  const path = unquote(/COOKIEFILE=(.*)/.exec(line)?.[1] ?? '')?.value;
  if (path === undefined || !methods.includes('SAFECOOKIE')) {
    const message = 'the control port takes no cookie: add "CookieAuthentication 1" to the torrc';
    const other = methods.includes('HASHEDPASSWORD') ? ', or give a gate --tor-password-file' : '';
    throw new TorError('tor_refused', message + other);
  }
  // It goes into messages for the operator.
  if (/\p{Cc}/u.test(path)) {
    throw new TorError('tor_protocol', "the name of tor's cookie file holds a control character");
  }
  return path;
}

/** The other end may have chosen the path, so nothing but a file of a cookie's size is read. */
export async function readCookie(path: string): Promise<Buffer> {
  try {
    if ((await stat(path)).size === COOKIE_BYTES) return await readFile(path);
    throw new Error(`${path} does not hold ${COOKIE_BYTES} bytes`);
  } catch (error) {
    const { message } = error as Error;
    throw new TorError('tor_bad_input', `cannot read tor's control cookie: ${message}`);
  }
}
