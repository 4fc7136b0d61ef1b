import { randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { lru } from 'tiny-lru';
import { cookieReader, setCookie } from '../../../sdk-ts/wire/cookies.js';

const sessionsIn = cookieReader('session');

/** Who is logged in. When it is full, whoever has been away longest is logged out. */
export class Sessions {
  readonly #names = lru<string>(1000);

  nameOf({ headers }: IncomingMessage): string | undefined {
    return this.#names.get(sessionsIn(headers.cookie)[0]);
  }

  /** Returns the `Set-Cookie` value that starts the session. */
  logIn(name: string): string {
    const id = randomBytes(16).toString('hex');
    this.#names.set(id, name);
    return setCookie('session', id);
  }

  /** Returns the `Set-Cookie` value that removes the cookie. */
  logOut({ headers }: IncomingMessage): string {
    this.#names.delete(sessionsIn(headers.cookie)[0]);
    return setCookie('session', '', 0);
  }
}
