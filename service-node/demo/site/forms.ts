import type { IncomingMessage } from 'node:http';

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
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false })) {
    size += chunk.length;
    if (size > maxBytes) break;
    chunks.push(chunk);
  }
  if (size > maxBytes) {
    // Browsers read no answer until they have sent everything, so the rest is thrown away.
    request.resume();
    throw new Refusal(413, 'That is more than this form takes.');
  }
  const headers = { 'content-type': request.headers['content-type'] ?? '' };
  return new Response(Buffer.concat(chunks), { headers }).formData().catch(() => {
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
