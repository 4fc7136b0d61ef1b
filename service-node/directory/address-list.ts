import { messageOf } from '../../sdk-ts/errors.js';
import { type Onion, parseAddress } from '../../sdk-ts/onion/module.js';

/** What a spreadsheet leaves at the end of a row. */
const EMPTY_CELLS = /(?<![,;\s])[,;\s]+$/;
/** A second word or cell. A comma in a URL's path is none, unless another address follows. */
const MORE = /\s|^[^,;/]*[,;]|^[^,;]*[,;].*\.onion/i;

/** One address or URL a line. A `#` at the start of a line or after a space begins a comment. */
export function parseAddressList(onion: Onion, text: string): string[] {
  const addresses = text.split(/\r\n|\r|\n/).flatMap((line, index) => {
    const pasted = line
      .replace(/(^|\s)#.*/s, '')
      .trim()
      .replace(EMPTY_CELLS, '');
    try {
      if (MORE.test(pasted)) throw new Error('a line holds one address, and a comment needs a #');
      return pasted === '' ? [] : parseAddress(onion, pasted);
    } catch (cause) {
      throw new Error(`line ${index + 1}: ${messageOf(cause)}`, { cause });
    }
  });
  return [...new Set(addresses)];
}
