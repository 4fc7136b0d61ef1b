/** A stand-in for tor, for tests that need an onion address in the browser but no circuits. */
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { pipeline } from 'node:stream';

// The numbers of SOCKS5 (RFC 1928).
const VERSION = 5;
const METHOD = { none: 0, password: 2, unacceptable: 255 };
const CONNECT = 1;
const ADDRESS = { ipv4: 1, name: 3, ipv6: 4 };
const REPLY = { succeeded: 0, notAllowed: 2, refused: 5 };

interface SocksRequest {
  /** A name as it was sent, a dotted IPv4 address, or an IPv6 address in plain hex. */
  host: string;
  port: number;
  /** What tor would keep circuits apart by. */
  username: string | undefined;
  allowed: boolean;
}

export interface FakeOnion {
  socksPort: number;
  /** Everything asked for, in order, including what the browser asks for by itself. */
  requests: SocksRequest[];
  close(): Promise<void>;
}

/**
 * Starts a SOCKS5 server that leads each `.onion` name in `sites`, with any subdomain and port, to
 * its port on 127.0.0.1, and refuses all else. `sites` is read at each request, so it may change.
 */
export async function startFakeOnion(sites: Record<string, number>): Promise<FakeOnion> {
  const requests: SocksRequest[] = [];
  const clients = new Set<Socket>();

  async function serve(client: Socket): Promise<void> {
    const username = await greet(client);
    const { command, host, port } = await readRequest(client);
    const site = /[^.]+\.onion$/.exec(host.toLowerCase())?.[0];
    const target = command === CONNECT && site ? sites[site] : undefined;
    requests.push({ host, port, username, allowed: target !== undefined });
    if (target === undefined) return refuse(client, reply(REPLY.notAllowed));

    const upstream = connect({
      host: '127.0.0.1',
      port: target,
      allowHalfOpen: true,
      noDelay: true,
    });
    try {
      await once(upstream, 'connect');
    } catch {
      return refuse(client, reply(REPLY.refused));
    }
    client.write(reply(REPLY.succeeded));
    pipeline(client, upstream, () => {});
    pipeline(upstream, client, () => {});
    client.on('close', () => upstream.destroy());
  }

  const server = createServer({ allowHalfOpen: true, noDelay: true }, (client) => {
    clients.add(client);
    client.on('close', () => clients.delete(client)).on('error', () => {});
    serve(client).catch(() => client.destroySoon());
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    socksPort: (server.address() as AddressInfo).port,
    requests,
    async close() {
      for (const client of clients) client.destroy();
      await once(server.close(), 'close');
    },
  };
}

/** Like tor, takes any username and password (RFC 1929). Resolves to the username. */
async function greet(client: Socket): Promise<string | undefined> {
  if ((await readByte(client)) !== VERSION) throw new Error('not SOCKS5');
  const offered = await readCounted(client);
  const method = [METHOD.password, METHOD.none].find((known) => offered.includes(known));
  client.write(Buffer.of(VERSION, method ?? METHOD.unacceptable));
  if (method === undefined) throw new Error('no method in common');
  if (method === METHOD.none) return undefined;
  const version = await readByte(client);
  const username = await readCounted(client);
  await readCounted(client);
  client.write(Buffer.of(version, REPLY.succeeded));
  return username.toString();
}

async function readRequest(client: Socket) {
  const [, command, , type] = await read(client, 4);
  let host: string;
  if (type === ADDRESS.name) host = (await readCounted(client)).toString();
  else if (type === ADDRESS.ipv4) host = (await read(client, 4)).join('.');
  else if (type === ADDRESS.ipv6) host = (await read(client, 16)).toString('hex');
  else throw new Error('unknown address type');
  return { command, host, port: (await read(client, 2)).readUInt16BE() };
}

function reply(code: number): Buffer {
  return Buffer.of(VERSION, code, 0, ADDRESS.ipv4, 0, 0, 0, 0, 0, 0);
}

function refuse(client: Socket, answer: Buffer): void {
  client.resume().end(answer);
}

async function readCounted(client: Socket): Promise<Buffer> {
  return read(client, await readByte(client));
}

async function readByte(client: Socket): Promise<number> {
  return (await read(client, 1)).readUInt8();
}

/** Exactly `count` bytes, leaving whatever follows in the stream. */
function read(client: Socket, count: number): Promise<Buffer> {
  if (count === 0) return Promise.resolve(Buffer.alloc(0));
  return new Promise((resolve, reject) => {
    const attempt = () => {
      const bytes: Buffer | null = client.read(count);
      if (bytes === null && client.readable) return;
      client.off('readable', attempt).off('end', attempt).off('close', attempt);
      if (bytes?.length === count) resolve(bytes);
      else reject(new Error('the client left'));
    };
    client.on('readable', attempt).on('end', attempt).on('close', attempt);
    attempt();
  });
}
