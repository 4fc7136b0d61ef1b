/** Finds and reads the cookie or the password for tor's control port. */

import { readFile, stat } from 'node:fs/promises';
import { messageOf } from '../../sdk-ts/errors.js';
import type { Endpoint } from '../common/http/endpoint.js';
import { parseSecretFile } from '../common/secret-file.js';
import { TorError } from './errors.js';
import type { ReplyLine } from './replies.js';
import { unquote } from './torrc-syntax.js';

/** The password is for `HashedControlPassword`, in place of the cookie. */
export type ControlAddress = Endpoint & { password?: string | undefined };
type ControlAccess = { torControl?: Endpoint | undefined; torPasswordFile?: string };

const COOKIE_BYTES = 32;

/** The file that PROTOCOLINFO (control-spec, section 3.21) names. Undefined if tor needs no login. */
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
    throw new TorError('tor_bad_input', `cannot read tor's control cookie: ${messageOf(error)}`);
  }
}

/** The password is never a flag's value, which every user of the host can read. */
export async function withPassword(access: ControlAccess): Promise<ControlAddress | undefined> {
  const { torControl, torPasswordFile: file } = access;
  if (torControl === undefined) return undefined;
  const password = file
    ? await parseSecretFile(file, parsePassword)
    : process.env.POSTERN_TOR_PASSWORD || undefined;
  return { ...torControl, password };
}

function parsePassword(text: string): string {
  const line = text.replace(/[\r\n]+$/, '');
  if (!/^[^\r\n]+$/.test(line)) throw new Error('it must hold the password, on one line');
  return line;
}
