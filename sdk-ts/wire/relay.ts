/** The routes and sizes that relays and their clients share. */

export const RELAY_ROUTES = {
  list: '/relay/1/list',
  work: '/relay/1/work',
  link: '/relay/1/link',
  /** Reached only through the relays themselves. */
  notice: '/relay/1/notice',
} as const;

/** A packet's first byte. */
export const PACKET_KINDS = {
  idle: 0,
  setupOut: 1,
  setupBack: 2,
  dataOut: 3,
  dataBack: 4,
} as const;

export const PACKET_BYTES = 1954;
export const SEALED_PACKET_BYTES = PACKET_BYTES + 16;
/** It comes last. */
export const PAYLOAD_BYTES = 1024;
export const ADDRESS_BYTES = 462;
export const ID_BYTES = 12;
export const HELLO_BYTES = 96;

/** The close code of a link that was not let in. */
export const REFUSED = 4000;
/** Part of the protocol: how that close's reason starts if work might still pay. */
export const TOKEN_REFUSED = 'the token was not taken';
/** What one payment buys. A client gives up on a relay before it has used these set-ups. */
export const ALLOWANCE = { setups: 32, packets: 16_384 };
export const LONGEST_SESSION_SECONDS = 1200;
export const DAY_SECONDS = 86_400;

export function isSetup([kind]: Uint8Array): boolean {
  return kind === PACKET_KINDS.setupOut || kind === PACKET_KINDS.setupBack;
}

export function isGoingOut([kind]: Uint8Array): boolean {
  return kind === PACKET_KINDS.setupOut || kind === PACKET_KINDS.dataOut;
}
