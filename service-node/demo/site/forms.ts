import type { IncomingMessage } from 'node:http';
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
