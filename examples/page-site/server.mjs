// A site to try the example pages on. `node server.mjs FOLDER` serves that folder at /app/, and /api/news.

import { readFile } from 'node:fs/promises';
import { createServer } from 'node:http';
import { join } from 'node:path';

const [folder = '.', port = '3000'] = process.argv.slice(2);

const CSP =
  "default-src 'none'; script-src 'self' 'wasm-unsafe-eval'; worker-src 'self'; connect-src 'self'";
const TYPES = {
  html: 'text/html; charset=utf-8',
  js: 'text/javascript',
  txt: 'text/plain; charset=utf-8',
  wasm: 'application/wasm',
};
/** No name may start with a dot, so no path leaves the folder. */
const FILE = /^\/app((?:\/[\w-][\w.-]*)+\.(html|js|txt|wasm))$/;

async function answer(path) {
  if (path === '/api/news') return [200, TYPES.txt, 'All is quiet.'];
  const [, file, extension] = FILE.exec(path === '/app/' ? '/app/index.html' : path) ?? [];
  const body = file && (await readFile(join(folder, file)).catch(() => undefined));
  return body ? [200, TYPES[extension], body] : [404, TYPES.txt, 'The example is at /app/.'];
}

const server = createServer(async (request, response) => {
  const [status, type, body] = await answer(request.url.split('?')[0]);
  response.writeHead(status, { 'content-type': type, 'content-security-policy': CSP }).end(body);
});
server.listen(Number(port), '127.0.0.1', () => {
  console.log(`listening on http://127.0.0.1:${server.address().port}`);
});
