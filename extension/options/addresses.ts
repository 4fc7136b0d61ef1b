/** The addresses that the visitor types. These throw a `Mistake`. */

import { parseDirectory } from '../../sdk-ts/net/directory-url.js';
import { loadOnion, parseAddress } from '../../sdk-ts/onion/module.js';
import { parseVia } from '../../sdk-ts/relay/via.js';
import { isOnion } from '../../sdk-ts/wire/names.js';
import { MAX_DIRECTORIES, withoutAttestationPolicy } from '../settings.js';
import { explain, Mistake } from '../ui/mistakes.js';
import { type MessageKey, phrase } from '../ui/phrase.js';

/** One directory a line. */
export async function parseDirectories(typed: string): Promise<string[]> {
  const urls = new Set<string>();
  for (const [index, line] of typed.split('\n').entries()) {
    if (line.trim() === '') continue;
    try {
      if (withoutAttestationPolicy(line) !== line) {
        throw new Mistake(phrase('directoryLenient', { parts: 'allow=, root=, tcb=' }));
      }
      const directory = parseDirectory(line);
      const servers = 'sources' in directory ? directory.sources : [directory.origin];
      await requireOnions(servers, 'directoryNotOnion');
      urls.add(directory.url.href);
    } catch (error) {
      throw new Mistake(phrase('directoryInvalid', { line: index + 1 }), ...explain(error));
    }
    if (urls.size > MAX_DIRECTORIES) {
      throw new Mistake(phrase('directoriesTooMany', { most: MAX_DIRECTORIES }));
    }
  }
  return [...urls];
}

export async function parseRelays(typed: string): Promise<string> {
  if (typed.trim() === '') return '';
  try {
    const { url, entries } = parseVia(typed);
    await requireOnions(entries, 'relayNotOnion');
    return url.href;
  } catch (error) {
    throw new Mistake(phrase('relaysInvalid'), ...explain(error));
  }
}

async function requireOnions(urls: URL[], otherwise: MessageKey): Promise<void> {
  for (const { hostname } of urls) {
    // A gateway's name, or one that ends wrongly, is refused for what it is.
    if (!isOnion(hostname) && !/[a-z2-7]{56}\./.test(hostname))
      throw new Mistake(phrase(otherwise));
    parseAddress(await loadOnion(), hostname);
  }
}
