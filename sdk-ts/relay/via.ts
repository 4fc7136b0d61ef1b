/**
 * How relays are named. What follows `#` is never sent:
 *
 *     http://ENTRY.onion/#relays=KEY&or=OTHER.onion&hops=5
 */

import { unwrapped } from '../common/pasted.js';
import { invalid } from '../errors.js';
import { bareOrigin, hexadecimal, onlyThese, withOthers } from '../net/address.js';

export interface Via {
  url: URL;
  /** The Ed25519 key that signs the list of relays, in hexadecimal. */
  signer: string;
  /** The first that answers is the way in. */
  entries: URL[];
  /** The relays on a path, from the entry to the destination's own. */
  hops: number;
}

const DEFAULT_HOPS = '3';

export function parseVia(via: string | URL): Via {
  const [, place = '', fragment = ''] = /^([^#]*)#?(.*)$/s.exec(unwrapped(String(via))) ?? [];
  const origin = bareOrigin(place, 'a relay');
  const url = new URL(`#${fragment}`, origin);
  // As the URL has it, with no line breaks, since that is what is stored and read again.
  const parameters = new URLSearchParams(url.hash.slice(1));
  if (!parameters.has('relays')) throw invalid("after a relay's address comes #relays=KEY");
  onlyThese(parameters, ['relays', 'or', 'hops']);
  const hops = parameters.has('hops') ? parameters.getAll('hops').join() : DEFAULT_HOPS;
  if (!/^[2-7]$/.test(hops)) throw invalid('hops must be given once, from 2 to 7');
  return {
    url,
    signer: hexadecimal(parameters, 'relays'),
    entries: withOthers(origin, parameters, 'a relay'),
    hops: Number(hops),
  };
}
