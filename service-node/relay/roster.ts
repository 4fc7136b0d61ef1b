/** The signed list as a relay uses it: its own entry, and the others by id. */

import { hex } from '@scure/base';
import type { Hornet } from '../../sdk-ts/relay/module.js';
import { isOnion } from '../../sdk-ts/wire/names.js';
import { type ListedRelay, RELAY_LIST } from '../../sdk-ts/wire/relay-list.js';
import { readSignedList } from '../common/signing-key.js';

export interface RosterOptions {
  list: string;
  signer: string;
  socks?: string | undefined;
}

export interface Roster {
  /** The signed file, for clients. */
  text: string;
  issued: number;
  until: number;
  own: ListedRelay;
  /** By id, in hexadecimal. */
  others: ReadonlyMap<string, ListedRelay>;
}

/** `key` is this relay's. If the file is still that of `known`, so is the result. */
export function readRoster(
  hornet: Hornet,
  { list, signer, socks }: RosterOptions,
  { key, now, known }: { key: string; now: number; known?: Roster },
): Promise<Roster> {
  return readSignedList(RELAY_LIST, list, signer, ({ issued, until, relays }, text) => {
    if (text === known?.text) return known;

    if (until <= now) throw new Error("it has expired, or this computer's clock is wrong");
    if (known && issued < known.issued) throw new Error('it is older than the list in use');
    const own = relays.find((relay) => relay.key === key);
    if (own === undefined) throw new Error("it does not have this relay's card");

    const hosts = [own.directory, own.issuer, ...relays.map(({ url }) => new URL(url).hostname)];
    // Dialling without Tor would show the other relays where an onion site is.
    if (socks === undefined && hosts.some((host) => host && isOnion(host))) {
      throw new Error('it has onion addresses, so links must go through Tor, with --socks');
    }
    const others = relays
      .filter((relay) => relay !== own)
      .map((relay) => [hex.encode(hornet.idOf(hex.decode(relay.key))), relay] as const);
    return { text, issued, until, own, others: new Map(others) };
  });
}
