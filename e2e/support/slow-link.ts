/** A link with a fixed delay and no limit on its rate, which records what crosses it. */

import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';

// The numbers of SOCKS5 (RFC 1928).
const PASSWORD_METHOD = 2;
const SUCCEEDED = 0;
const NAME_AT = 5;

export interface LinkRequest {
  method: string;
  target: string;
  /** When the browser sent it, by `performance.now()`. */
  at: number;
}

export interface LinkConnection {
  host: string;
  /** Bytes from the browser and to it, with HTTP's headers and without the SOCKS handshake. */
  sent: number;
  received: number;
  requests: LinkRequest[];
}

export interface SlowLink {
  socksPort: number;
  /** It may be changed while nothing is under way. */
  roundTripMs: number;
  /** Every connection that was asked for, in order. */
  connections: LinkConnection[];
  close(): Promise<void>;
}

/**
 * Starts a SOCKS5 proxy in front of the one at `proxyPort`, such as `startFakeOnion`'s. Data takes
 * half a round trip each way, and a new connection takes a round trip, as a stream does in Tor.
 */
export async function startSlowLink(proxyPort: number, roundTripMs: number): Promise<SlowLink> {
  const sockets = new Set<Socket>();
  const oneWay = (): Promise<void> => sleep(link.roundTripMs / 2);

  async function serve(client: Socket, proxy: Socket): Promise<void> {
    // The greeting is between the browser and its own tor, so it costs nothing.
    const method = await answerTo(await nextMessage(client), proxy);
    client.write(method);
    if (method[1] === PASSWORD_METHOD) {
      client.write(await answerTo(await nextMessage(client), proxy));
    }

    const request = await nextMessage(client);
    const host = request.toString('latin1', NAME_AT, request.length - 2);
    const connection: LinkConnection = { host, sent: 0, received: 0, requests: [] };
    link.connections.push(connection);
    await oneWay();
    const reply = await answerTo(request, proxy);
    await oneWay();
    client.write(reply);
    if (reply[1] !== SUCCEEDED) throw new Error('the proxy refused');

    const readRequests = requestReader(connection.requests);
    carry(client, proxy, oneWay, (chunk) => {
      connection.sent += chunk.length;
      readRequests(chunk);
    });
    carry(proxy, client, oneWay, (chunk) => {
      connection.received += chunk.length;
    });
  }

  const options = { allowHalfOpen: true, noDelay: true };
  const server = createServer(options, (client) => {
    const proxy = connect({ host: '127.0.0.1', port: proxyPort, ...options });
    const pair = [client, proxy];
    const endBoth = (): void => {
      for (const socket of pair) socket.destroySoon();
    };
    for (const socket of pair) {
      sockets.add(socket);
      socket.on('close', () => sockets.delete(socket)).on('error', () => oneWay().then(endBoth));
    }
    serve(client, proxy).catch(endBoth);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const link: SlowLink = {
    socksPort: (server.address() as AddressInfo).port,
    roundTripMs,
    connections: [],
    async close() {
      for (const socket of sockets) socket.destroy();
      await once(server.close(), 'close');
    },
  };
  return link;
}

function answerTo(message: Buffer, proxy: Socket): Promise<Buffer> {
  proxy.write(message);
  return nextMessage(proxy);
}

/** Each side of the handshake writes one short message and waits, so a chunk is a message. */
function nextMessage(socket: Socket): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    const onEnd = (): void => reject(new Error('the handshake was broken off'));
    socket.once('end', onEnd).once('close', onEnd);
    socket.resume().once('data', (message: Buffer) => {
      socket.pause().off('end', onEnd).off('close', onEnd);
      resolve(message);
    });
  });
}

/** Every chunk, and the end, arrives one `delay` after it was sent, and in order. */
function carry(
  from: Socket,
  to: Socket,
  delay: () => Promise<void>,
  onChunk: (chunk: Buffer) => void,
): void {
  let earlier: Promise<unknown> = Promise.resolve();
  const later = (deliver: () => void): void => {
    earlier = Promise.all([earlier, delay()]).then(deliver);
  };
  from.on('data', (chunk: Buffer) => {
    onChunk(chunk);
    later(() => to.write(chunk));
  });
  // The browser may have given up while the connection was being made.
  if (from.readable) from.on('end', () => later(() => to.end())).resume();
  else later(() => to.end());
}

/** Logs the requests in a stream of HTTP/1.1. A browser always states a body's length. */
function requestReader(log: LinkRequest[]): (chunk: Buffer) => void {
  let [unread, bodyLeft] = ['', 0];
  return (chunk) => {
    unread += chunk.toString('latin1');
    for (;;) {
      [unread, bodyLeft] = [unread.slice(bodyLeft), Math.max(0, bodyLeft - unread.length)];
      const end = unread.indexOf('\r\n\r\n');
      if (end < 0) return;
      const head = unread.slice(0, end);
      const [method = '', target = ''] = head.split(' ', 2);
      log.push({ method, target, at: performance.now() });
      unread = unread.slice(end + 4);
      bodyLeft = Number(/^content-length: *(\d+)/im.exec(head)?.[1] ?? 0);
    }
  };
}
