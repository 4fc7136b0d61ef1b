import { messageOf } from '../../sdk-ts/errors.js';
import { parseDirectory } from '../../sdk-ts/lookup/directory-url.js';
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
      const directory = parseDirectory(line);
      for (const { hostname } of 'sources' in directory ? directory.sources : [directory.origin]) {
        if (!isOnion(hostname)) throw new Error(text('directoryNotOnion'));
        parseAddress(await loadOnion(), hostname);
      }
      urls.add(directory.url.href);
    } catch (error) {
      throw new Error(text('directoryInvalid', index + 1, messageOf(error)));
    }
    if (urls.size > MAX_DIRECTORIES) throw new Error(text('directoriesTooMany', MAX_DIRECTORIES));
  }
  return [...urls];
}
