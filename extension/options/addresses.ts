/** The addresses that the visitor types. What these throw is fit to show. */

import { messageOf } from '../../sdk-ts/errors.js';
import { parseDirectory } from '../../sdk-ts/net/directory-url.js';
import { loadOnion, parseAddress } from '../../sdk-ts/onion/module.js';
import { parseVia } from '../../sdk-ts/relay/via.js';
import { isOnion } from '../../sdk-ts/wire/names.js';
import { MAX_DIRECTORIES, withoutAttestationPolicy } from '../settings.js';
import { text } from '../ui/page.js';

/** One directory a line. */
export async function parseDirectories(typed: string): Promise<string[]> {
  const urls = new Set<string>();
  for (const [index, line] of typed.split('\n').entries()) {
    if (line.trim() === '') continue;
    try {
      if (withoutAttestationPolicy(line) !== line) throw new Error(text('directoryLenient'));
      const directory = parseDirectory(line);
      const servers = 'sources' in directory ? directory.sources : [directory.origin];
      await requireOnions(servers, text('directoryNotOnion'));
      urls.add(directory.url.href);
    } catch (error) {
      throw new Error(text('directoryInvalid', index + 1, messageOf(error)));
    }
    if (urls.size > MAX_DIRECTORIES) throw new Error(text('directoriesTooMany', MAX_DIRECTORIES));
  }
  return [...urls];
}

export async function parseRelays(typed: string): Promise<string> {
  if (typed.trim() === '') return '';
  try {
    const { url, entries } = parseVia(typed);
    await requireOnions(entries, text('relayNotOnion'));
    return url.href;
  } catch (error) {
    throw new Error(text('relaysInvalid', messageOf(error)));
  }
}

async function requireOnions(urls: URL[], message: string): Promise<void> {
  for (const { hostname } of urls) {
    // A gateway's name, or one that ends wrongly, is refused for what it is.
    if (!isOnion(hostname) && !/[a-z2-7]{56}\./.test(hostname)) throw new Error(message);
    parseAddress(await loadOnion(), hostname);
  }
}
