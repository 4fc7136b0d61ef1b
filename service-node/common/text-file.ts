import { createReadStream } from 'node:fs';
import { messageOf } from '../../sdk-ts/errors.js';

/**
 * Reads a file as editors and shells save it, in UTF-8 or UTF-16, and gives its text to `parse`.
 * `-` is standard input. Every error names the file.
 */
export async function parseTextFile<Result>(
  path: string,
  maxBytes: number,
  parse: (text: string) => Result,
): Promise<Result> {
  try {
    const chunks: Buffer[] = [];
    let length = 0;
    for await (const chunk of path === '-' ? process.stdin : createReadStream(path)) {
      length += chunk.length;
      if (length > maxBytes) throw new Error(`it is longer than ${maxBytes} bytes`);
      chunks.push(chunk);
    }
    return parse(decodeText(Buffer.concat(chunks)));
  } catch (cause) {
    const name = path === '-' ? 'standard input' : path;
    throw new Error(`cannot use ${name}: ${messageOf(cause)}`, { cause });
  }
}

export function decodeText(bytes: Buffer): string {
  const mark = bytes.toString('hex', 0, 2);
  const encoding = mark === 'fffe' ? 'utf-16le' : mark === 'feff' ? 'utf-16be' : 'utf-8';
  return new TextDecoder(encoding).decode(bytes);
}
