import { base32nopad } from '@scure/base';

/** An X25519 secret key in base32, alone or as the line of tor's `.auth_private` file. */
export function parseClientKey(typed: string): Uint8Array | undefined {
  const key = /^(?:[\w.]+:descriptor:x25519:)?([a-z2-7]{52})=*$/i.exec(typed)?.[1];
  // Filled up to a whole group, since tor ignores the spare bits of the last character.
  return key ? base32nopad.decode(`${key.toUpperCase()}AAAA`).slice(0, 32) : undefined;
}

/**
 * The X25519 secret key in one of tor's `.auth_private` files, which must be for `address`.
 * No error quotes the text.
 */
export function parseClientAuth(text: string, address: string): Uint8Array {
  const name = /^([a-z2-7]{56})(?:\.onion)?:/i.exec(text.trim())?.[1];
  const key = parseClientKey(text.trim());
  if (name === undefined || key === undefined) {
    throw new Error(
      /^descriptor:/i.test(text.trim())
        ? "it holds the service's half of the key; the client's file ends in .auth_private"
        : 'it must hold one line, ADDRESS:descriptor:x25519:KEY, with the key in base32',
    );
  }
  if (`${name.toLowerCase()}.onion` !== address) throw new Error('its key is for another address');
  return key;
}
