import { createHash } from 'node:crypto';

/**
 * As `sha256sum` prints it.
 * @param {string} name
 * @param {Uint8Array} bytes
 */
export function checksumLine(name, bytes) {
  return `${createHash('sha256').update(bytes).digest('hex')}  ${name}`;
}
