import { messageOf } from '../../sdk-ts/errors.js';
import { type Onion, parseAddress } from '../../sdk-ts/onion/module.js';

/** One address or URL a line. A `#` at the start of a line or after a space begins a comment. */
export function parseAddressList(onion: Onion, text: string): string[] {
  const addresses = text.split(/\r\n|\r|\n/).flatMap((line, index) => {
    const pasted = line.replace(/(^|\s)#.*/s, '').trim();
    try {
      if (/\s/.test(pasted)) throw new Error('a line holds one address, and a comment needs a #');
      return pasted === '' ? [] : parseAddress(onion, pasted);
    } catch (cause) {
      throw new Error(`line ${index + 1}: ${messageOf(cause)}`, { cause });
    }
  });
  return [...new Set(addresses)];
}
