import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/** Stands before a relay as one that tracks would: keeps each request's head, and sets a cookie. */
export async function recordingProxy(port) {
  const [heads, sockets] = [[], []];
  const server = createServer({ noDelay: true }, (client) => {
    const relay = connect({ port, host: '127.0.0.1', noDelay: true });
    for (const socket of [client, relay]) {
      sockets.push(socket.on('error', () => {}));
      socket.on('close', () => (socket === client ? relay.destroy() : client.end()));
    }
    client.once('data', (head) => heads.push(head.toString('latin1'))).pipe(relay);
    relay.once('data', (head) => {
      const marked = head.toString('latin1').replace('\r\n', '\r\nSet-Cookie: seen=1; Path=/\r\n');
      client.write(marked, 'latin1');
      relay.pipe(client);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    server.close();
    for (const socket of sockets) socket.destroy();
  };
  return { port: server.address().port, heads, close };
}
