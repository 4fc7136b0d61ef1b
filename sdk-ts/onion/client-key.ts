import { base32nopad } from '@scure/base';

/** An X25519 secret key in base32, alone or as the line of tor's `.auth_private` file. */
export function parseClientKey(typed: string): Uint8Array | undefined {
  const key = /^(?:[\w.]+:descriptor:x25519:)?([a-z2-7]{52})=*$/i.exec(typed)?.[1];
  // Filled up to a whole group, since tor ignores the spare bits of the last character.
  return key ? base32nopad.decode(`${key.toUpperCase()}AAAA`).slice(0, 32) : undefined;
}
