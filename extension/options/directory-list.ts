import { messageOf } from '../../sdk-ts/errors.js';
import { directoryOrigin } from '../../sdk-ts/lookup/directory-client.js';
import { loadOnion, parseAddress } from '../../sdk-ts/onion/module.js';
import { isOnion } from '../../sdk-ts/wire/site.js';
import { MAX_DIRECTORIES } from '../settings.js';
import { text } from '../ui/page.js';

/** One directory a line. What it throws is fit to show. */
export async function parseDirectories(typed: string): Promise<string[]> {
  const urls = new Set<string>();
  for (const [index, line] of typed.split('\n').entries()) {
    if (line.trim() === '') continue;
    try {
      const url = directoryOrigin(line);
      if (!isOnion(url.hostname)) throw new Error(text('directoryNotOnion'));
      parseAddress(await loadOnion(), url.hostname);
      urls.add(url.href);
    } catch (error) {
      throw new Error(text('directoryInvalid', index + 1, messageOf(error)));
    }
    if (urls.size > MAX_DIRECTORIES) throw new Error(text('directoriesTooMany', MAX_DIRECTORIES));
  }
  return [...urls];
}
