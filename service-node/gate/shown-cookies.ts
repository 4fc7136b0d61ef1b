/** Checks a sealed cookie once for each connection, on which a browser shows it many times. */

import type { Socket } from 'node:net';

export class ShownCookies<Contents> {
  readonly #unseal: (value: string, site: string) => Contents | undefined;
  /** Each connection's latest genuine one. */
  readonly #latest = new WeakMap<Socket, { value: string; site: string; contents: Contents }>();

  /** `unseal` must depend on nothing but its arguments. */
  constructor(unseal: (value: string, site: string) => Contents | undefined) {
    this.#unseal = unseal;
  }

  read(socket: Socket, value: string, site: string): Contents | undefined {
    const latest = this.#latest.get(socket);
    if (latest?.site === site && isSameSecret(latest.value, value)) return latest.contents;
    const contents = this.#unseal(value, site);
    if (contents === undefined) return undefined;
    // A copy, since a slice would keep the whole of its header in memory.
    this.#latest.set(socket, { value: copyOf(value), site, contents });
    return contents;
  }
}

/** In constant time, since a proxy's connection carries other visitors' cookies too. */
function isSameSecret(known: string, given: string): boolean {
  if (known.length !== given.length) return false;
  let difference = 0;
  for (let at = 0; at < known.length; at++) {
    difference |= known.charCodeAt(at) ^ given.charCodeAt(at);
  }
  return difference === 0;
}

function copyOf(text: string): string {
  return Buffer.from(text, 'latin1').toString('latin1');
}
