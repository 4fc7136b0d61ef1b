/** What the sample site reads from a request: its form and its session. */

import { randomBytes } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { lru } from 'tiny-lru';
import { cookieReader, setCookie } from '../../../sdk-ts/wire/cookies.js';
import { readBody } from '../../common/http/request.js';

/** A request that the site declines, with words fit to show the visitor. */
export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** Reads a URL-encoded or multipart form of at most `maxBytes`. */
export async function readForm(request: IncomingMessage, maxBytes: number): Promise<FormData> {
  const body = await readBody(request, maxBytes);
  if (!body) throw new Refusal(413, 'That is more than this form takes.');
  const headers = { 'content-type': request.headers['content-type'] ?? '' };
  return new Response(body, { headers }).formData().catch(() => {
    throw new Refusal(400, 'The request does not hold a readable form.');
  });
}

/** A field's trimmed text, or '' if it is missing. */
export function textField(form: FormData, name: string, maxLength: number): string {
  const value = form.get(name);
  // A browser counts a line break as one character, but sends two.
  const text = typeof value === 'string' ? value.replaceAll('\r\n', '\n').trim() : '';
  if (text.length > maxLength) {
    throw new Refusal(400, `The ${name} is longer than ${maxLength} characters.`);
  }
  return text;
}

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
