import { randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

const MAX_SESSIONS = 1000;
const COOKIE_ATTRIBUTES = 'Path=/; HttpOnly; SameSite=Lax';

/** Who is logged in. When it is full, the oldest login gives way. */
export class Sessions {
  readonly #names = new Map<string, string>();

  nameOf(request: IncomingMessage): string | undefined {
    return this.#names.get(sessionId(request));
  }

  /** Returns the `Set-Cookie` value that starts the session. */
  logIn(name: string): string {
    const id = randomBytes(16).toString('hex');
    this.#names.set(id, name);
    const [oldest] = this.#names.keys();
    if (oldest && this.#names.size > MAX_SESSIONS) this.#names.delete(oldest);
    return `session=${id}; ${COOKIE_ATTRIBUTES}`;
  }

  /** Returns the `Set-Cookie` value that removes the cookie. */
  logOut(request: IncomingMessage): string {
    this.#names.delete(sessionId(request));
    return `session=; Max-Age=0; ${COOKIE_ATTRIBUTES}`;
  }
}

function sessionId(request: IncomingMessage): string {
  return request.headers.cookie?.match(/(?:^|;\s*)session=([^;]*)/)?.[1] ?? '';
}
