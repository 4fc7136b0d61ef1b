/** A site's last key commitments, stored beside its tokens so that a failed lookup cannot undo them. */

import * as v from 'valibot';
import { guarded, parseStored, type Storage } from '../wallet/storage.js';
import { maxTokenSeconds } from '../wire/issuer-directory.js';
import { unixTime } from '../wire/json.js';

const FORMAT_VERSION = 1;
const FAILURE = "the storage failed for the site's keys";
/** A list covers its time period and this much more, and may lack a key that starts after that. */
const COVERS_SECONDS = 4 * 3600;

const tokenKey = v.object({
  type: v.number(),
  keyClass: v.string(),
  key: v.string(),
  notBefore: unixTime,
  notAfter: unixTime,
});
const list = v.object({
  url: v.string(),
  at: v.number(),
  /** Keys that the site had named when this list was read, and that it lacks. */
  unlisted: v.optional(v.array(v.string())),
  keys: v.array(tokenKey),
});
const schema = v.object({
  version: v.literal(FORMAT_VERSION),
  /** When a directory last gave a list, in Unix seconds. */
  listedAt: v.number(),
  lists: v.array(list),
});

export type SavedLists = Omit<v.InferOutput<typeof schema>, 'version'>;

/** Whether the site's keys must be confirmed. That lasts while a token from the time of its last list can. */
export function expectsList(listedAt: number | undefined, now: number): boolean {
  return listedAt !== undefined && now < listedAt + maxTokenSeconds('member') + COVERS_SECONDS;
}

/** Whether a list that was read at `readAt` can say which key is current. */
export function isRecent(readAt: number, now: number): boolean {
  return now < readAt + COVERS_SECONDS;
}

export function formatLists({ listedAt, lists }: SavedLists): string {
  return JSON.stringify(v.parse(schema, { version: FORMAT_VERSION, listedAt, lists }));
}

export function parseLists(text: string): SavedLists {
  return parseStored(schema, FORMAT_VERSION, text, 'list of keys');
}

export async function loadLists(storage: Storage, site: string): Promise<SavedLists | undefined> {
  const text = await guarded(FAILURE, () => storage.get(nameFor(site)));
  return text === null || text === undefined ? undefined : parseLists(text);
}

export async function saveLists(storage: Storage, site: string, lists: SavedLists): Promise<void> {
  await guarded(FAILURE, () => storage.set(nameFor(site), formatLists(lists)));
}

/** No site has a plus in its name, so this is never a wallet's. */
function nameFor(site: string): string {
  return `postern:${site}+keys`;
}
