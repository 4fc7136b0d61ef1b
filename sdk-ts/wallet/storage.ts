import * as v from 'valibot';
import { messageOf, PosternError } from '../errors.js';
import { parseJson } from '../wire/json.js';

/** Where a wallet is kept. A `Map` fits, and is the default. Either method may be asynchronous. */
export interface Storage {
  get(key: string): string | null | undefined | Promise<string | null | undefined>;
  set(key: string, value: string): unknown;
}

/** Gives a failure of the user's storage the code `storage`. `failure` starts the message. */
export async function guarded<Result>(
  failure: string,
  access: () => Result | Promise<Result>,
): Promise<Result> {
  try {
    return await access();
  } catch (cause) {
    throw new PosternError('storage', `${failure}: ${messageOf(cause)}`, { cause });
  }
}

/** Reads stored JSON, unless its format is later than `version`. */
export function parseStored<Schema extends v.GenericSchema>(
  schema: Schema,
  version: number,
  text: string,
  what: string,
): v.InferOutput<Schema> {
  try {
    const found = parseJson(v.object({ version: v.number() }), text, 'it');
    if (found.version > version) throw new Error('a later version of Postern wrote it');
    return parseJson(schema, text, 'it');
  } catch (cause) {
    const message = `the stored ${what} cannot be read, and was left as it is: ${messageOf(cause)}`;
    throw new PosternError('storage', message, { cause });
  }
}
