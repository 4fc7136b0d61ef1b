/** SOCKS5 up to the request (RFC 1928, sections 3 and 4; RFC 1929), kept for repeating to tor. */

import type { Socket } from 'node:net';

const VERSION = 5;
const METHOD = { none: 0, password: 2, unacceptable: 255 };
const CREDENTIALS_VERSION = 1;
const CONNECT = 1;
const NAME = 3;
/** By address type, for IPv4 and IPv6. */
const ADDRESS_BYTES: Record<number, number> = { 1: 4, 4: 16 };

export const FAILURE = { general: 1, hostUnreachable: 4 };

export class SocksError extends Error {}

export interface Peer {
  /** Exactly so many bytes. Rejects with a `SocksError` if the peer leaves first. */
  read(length: number): Promise<Buffer>;
  write(bytes: Uint8Array): void;
}

export interface Handshake {
  /** The whole message. Tor keeps streams with different credentials on different circuits. */
  credentials: Buffer | undefined;
  request: Buffer;
  /** What to connect to, if that is asked for by name. */
  hostname: string | undefined;
}

export async function acceptHandshake(client: Peer): Promise<Handshake> {
  const [version] = await client.read(1);
  if (version !== VERSION) throw new SocksError('a client does not speak SOCKS5');
  const offered = (await readCounted(client)).subarray(1);
  const method = [METHOD.password, METHOD.none].find((it) => offered.includes(it));
  client.write(Uint8Array.of(VERSION, method ?? METHOD.unacceptable));
  if (method === undefined) throw new SocksError('a client offers no method that tor knows');
  const credentials = method === METHOD.password ? await acceptCredentials(client) : undefined;

  const head = await client.read(4);
  const [requestVersion, command, , type = 0] = head;
  const fixedLength = ADDRESS_BYTES[type];
  if (requestVersion !== VERSION || (type !== NAME && fixedLength === undefined)) {
    throw new SocksError("a client's request is not valid");
  }
  const address = await (fixedLength ? client.read(fixedLength) : readCounted(client));
  const hostname = address.toString('latin1', 1);
  // Tor would end the name at a NUL, and so read another than we do.
  if (type === NAME && !/^[!-~]+$/.test(hostname)) {
    throw new SocksError("a client's host name is not printable ASCII");
  }
  return {
    credentials,
    request: Buffer.concat([head, address, await client.read(2)]),
    hostname: type === NAME && command === CONNECT ? hostname : undefined,
  };
}

/** Leaves tor's answer to the request unread: it is the client's, extended error codes and all. */
export async function repeatHandshake(tor: Peer, handshake: Handshake): Promise<void> {
  const { credentials, request } = handshake;
  const method = credentials ? METHOD.password : METHOD.none;
  tor.write(Uint8Array.of(VERSION, 1, method));
  if ((await tor.read(2))[1] !== method) throw new SocksError("tor's SOCKS port refused us");
  if (credentials) {
    tor.write(credentials);
    if ((await tor.read(2))[1] !== 0) throw new SocksError("tor refused a client's credentials");
  }
  tor.write(request);
}

export function failureReply(code: number): Uint8Array {
  return Uint8Array.of(VERSION, code, 0, 1, 0, 0, 0, 0, 0, 0);
}

/** Takes no more from the socket than is asked for. */
export function peerOn(socket: Socket): Peer {
  const read = (length: number): Promise<Buffer> =>
    new Promise((resolve, reject) => {
      const attempt = (): void => {
        const bytes: Buffer | null = length === 0 ? Buffer.alloc(0) : socket.read(length);
        if (bytes === null && socket.readable) return;
        socket.off('readable', attempt).off('end', attempt).off('close', attempt);
        if (bytes?.length === length) resolve(bytes);
        else reject(new SocksError('a SOCKS handshake broke off'));
      };
      socket.on('readable', attempt).on('end', attempt).on('close', attempt);
      attempt();
    });
  return { read, write: (bytes) => void socket.write(bytes) };
}

async function acceptCredentials(client: Peer): Promise<Buffer> {
  const version = await client.read(1);
  if (version[0] !== CREDENTIALS_VERSION) throw new SocksError("a client's login is not valid");
  const [user, password] = [await readCounted(client), await readCounted(client)];
  client.write(Uint8Array.of(CREDENTIALS_VERSION, 0));
  return Buffer.concat([version, user, password]);
}

/** A length byte, and the bytes that it counts. */
async function readCounted(peer: Peer): Promise<Buffer> {
  const length = await peer.read(1);
  return Buffer.concat([length, await peer.read(length[0] ?? 0)]);
}
