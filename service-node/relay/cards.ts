/** A card says who a relay is. Whoever keeps the list signs the cards into it. */

import { hex } from '@scure/base';
import * as v from 'valibot';
import { entropy, loadHornet } from '../../sdk-ts/relay/module.js';
import { concat, split, toBase64url } from '../../sdk-ts/wire/bytes.js';
import { parseJson, unixTime } from '../../sdk-ts/wire/json.js';
import { DAY_SECONDS, LONGEST_SESSION_SECONDS } from '../../sdk-ts/wire/relay.js';
import {
  dayOf,
  type ListedRelay,
  listedRelay,
  MAX_RELAYS,
  RELAY_LIST,
  type RelayList,
  SETUP_KEY_BYTES,
  setupKeysOf,
} from '../../sdk-ts/wire/relay-list.js';
import { MAX_OFFSET_SECONDS } from '../common/clock.js';
import { writeSignedList } from '../common/signing-key.js';
import { parseTextFile } from '../common/text-file.js';
import { createJournal } from './replay-journal.js';
import { advanced, createSecretIfMissing, readSecret } from './secret.js';

const CARD_DAYS = 366;
const MAX_CARD_BYTES = 65_536;

const card = v.object({ version: v.literal(1), firstDay: unixTime, ...listedRelay.entries });
export type Card = v.InferOutput<typeof card>;
export type SignOptions = { key: string; out: string; days: number };

export function parseCard(text: string): Card {
  return parseJson(card, text, 'the card');
}

export function readCard(file: string): Promise<Card> {
  return parseTextFile(file, MAX_CARD_BYTES, parseCard);
}

/** Makes the relay's secret too, if the folder has none. */
export async function makeCard(
  folder: string,
  facts: Omit<ListedRelay, 'key' | 'setupKeys'>,
  now: number,
): Promise<Card> {
  const hornet = await loadHornet();
  const isNew = (await readSecret(folder).catch(() => undefined)) === undefined;
  await createSecretIfMissing(folder, dayOf(now));
  const first = advanced(hornet, await readSecret(folder), dayOf(now));
  if (isNew) await createJournal(hornet, folder);
  const keys: Uint8Array[] = [];
  for (let { seed } = first; keys.length < CARD_DAYS; seed = hornet.nextSeed(seed)) {
    keys.push(hornet.setupKey(seed));
  }
  const key = hex.encode(new hornet.Identity(first.identity).publicKey());
  return { version: 1, ...facts, key, firstDay: first.day, setupKeys: toBase64url(concat(keys)) };
}

export async function signCards(
  cards: Card[],
  { key, out, days }: SignOptions,
  now: number,
): Promise<{ signer: string; list: RelayList }> {
  if (cards.length > MAX_RELAYS) throw new Error(`a list has ${MAX_RELAYS} relays at most`);
  refuseRepeats(cards);
  // A running relay may be in tomorrow already, as is any session that starts now.
  const [firstDay, until] = [dayOf(now + MAX_OFFSET_SECONDS), now + days * DAY_SECONDS];
  const dayCount = dayOf(until + LONGEST_SESSION_SECONDS) - firstDay + 1;
  const tester = new (await loadHornet()).Identity(entropy());
  const relays = cards.map((it) => {
    const keys = setupKeysOf(it, firstDay - it.firstDay, dayCount);
    if (!keys)
      throw new Error(`the card of ${it.url} has no keys for ${days} days: ask for a new one`);
    try {
      // One key of small order would make every path through that relay fail.
      for (const key of [hex.decode(it.key), ...split(keys, SETUP_KEY_BYTES)])
        tester.voucherKey(key);
    } catch {
      throw new Error(`the card of ${it.url} has an invalid key`);
    }
    return { ...it, setupKeys: toBase64url(keys) };
  });

  const next = (issued: number): RelayList => ({ version: 1, issued, until, firstDay, relays });
  return writeSignedList(RELAY_LIST, { kind: 'relays', key, out }, now, next);
}

/** A second claim to a site could take its visitors away from it. */
function refuseRepeats(cards: Card[]): void {
  const owners = new Map<string, Card>();
  for (const it of cards) {
    for (const claim of new Set([it.url, it.key, it.directory, it.issuer])) {
      if (claim === undefined) continue;
      const other = owners.get(claim);
      if (other) throw new Error(`the cards of ${other.url} and ${it.url} both name ${claim}`);
      owners.set(claim, it);
    }
  }
}
