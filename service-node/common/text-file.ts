import { createReadStream } from 'node:fs';
import { legacyHookDecode } from '@exodus/bytes/encoding-lite.js';
import { readCapped } from '../../sdk-ts/common/read-capped.js';
import { cannotUse } from './errors.js';

/** UTF-8, or UTF-16 after a byte order mark: "decode" in the WHATWG Encoding Standard. */
export const decodeText: (bytes: Uint8Array) => string = legacyHookDecode;

/** Gives a file's text to `parse`. `-` is standard input. Every error names the file. */
export function parseTextFile<Result>(
  path: string,
  maxBytes: number,
  parse: (text: string) => Result,
): Promise<Result> {
  const read = async (): Promise<Result> => {
    const bytes = await readCapped(path === '-' ? process.stdin : createReadStream(path), maxBytes);
    if (bytes.length > maxBytes) throw new Error(`it is longer than ${maxBytes} bytes`);
    return parse(decodeText(bytes));
  };
  return read().catch(cannotUse(path === '-' ? 'standard input' : path));
}
