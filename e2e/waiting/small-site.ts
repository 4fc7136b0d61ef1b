/** A site that serves 100 requests a second: a gallery of 60 images, with a form. */

import type { IncomingMessage, RequestListener, ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';

export const IMAGES = 60;
const [WORKERS, WORK_MS] = [4, 40];

const PIXEL = Buffer.from('R0lGODlhAQABAIAAAFs6kQAAACwAAAAAAQABAAACAkQBADs=', 'base64');
const GALLERY = `<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">
<title>Gallery</title>
<form method="post" action="/letters"><textarea name="text"></textarea><button>Send</button></form>
${Array.from({ length: IMAGES }, (_, at) => `<img src="/${at}.gif" width="40">`).join('')}`;

/** The text of each form that it receives is added to `letters`. */
export function smallSite(letters: string[]): RequestListener {
  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const isImage = request.url?.endsWith('.gif');
    response.setHeader('content-type', isImage ? 'image/gif' : 'text/html');
    if (request.method === 'POST') {
      letters.push(new URLSearchParams(await text(request)).get('text') ?? '');
      response.end('<!doctype html><link rel="icon" href="data:,"><title>Received</title>');
    } else {
      response.end(isImage ? PIXEL : request.url === '/flood' ? '' : GALLERY);
    }
  }

  const freeAt: number[] = Array(WORKERS).fill(0);
  return (request, response) => {
    const now = performance.now();
    const doneAt = Math.max(now, freeAt.shift() ?? 0) + WORK_MS;
    freeAt.push(doneAt);
    setTimeout(() => answer(request, response).catch(() => response.destroy()), doneAt - now);
  };
}
