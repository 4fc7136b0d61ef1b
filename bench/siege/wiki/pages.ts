import { gunzipSync } from 'node:zlib';
import type { Page } from '../views.js';
import { articlePath, titleOf } from './contents.js';

const FILE = /<(?:link rel="stylesheet"[^>]*? href|(?:script|img)\b[^>]*? src)="(\/[^"]*)"/g;
const EXPECTED = ['css.php', 'js.php', 'picture.png'];

/** An article with every stylesheet, script and image that its HTML names, as with an empty cache. */
export function wikiPage(number: number): Page {
  return {
    path: articlePath(number),
    filesOf({ headers, body }) {
      const html = String(headers['content-encoding'] === 'gzip' ? gunzipSync(body) : body);
      const files = [...html.matchAll(FILE)].map(([, path = '']) => path.replaceAll('&amp;', '&'));
      // DokuWiki answers 200 to a missing page, and to some of its own failures.
      const isWhole = EXPECTED.every((name) => files.some((path) => path.includes(name)));
      return isWhole && html.includes(titleOf(number)) ? [...new Set(files)] : undefined;
    },
  };
}
