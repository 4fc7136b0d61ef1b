import { createHash } from 'node:crypto';

/** Of the parts, end to end. */
export function sha256(...parts: (Uint8Array | string)[]): Buffer {
  return parts.reduce((hash, part) => hash.update(part), createHash('sha256')).digest();
}
