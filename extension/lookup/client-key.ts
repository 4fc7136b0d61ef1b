import { base32nopad } from '@scure/base';

/** An X25519 secret key in base32, alone or as the line of tor's `.auth_private` file. */
export function parseClientKey(typed: string): Uint8Array | undefined {
  const key = /^(?:.*x25519:)?([a-z2-7]{52})=*$/i.exec(typed)?.[1];
  try {
    return key === undefined ? undefined : base32nopad.decode(key.toUpperCase());
  } catch {
    return undefined;
  }
}
