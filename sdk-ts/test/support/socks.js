import { once } from 'node:events';
import { connect, createServer } from 'node:net';

/**
 * A SOCKS5 proxy that joins every client to one loopback port, whatever name it asks for; or, given
 * no port, says that the host is unreachable. `log` holds `{ login, name, port }` for each.
 */
export async function startSocks(targetPort) {
  const [log, sockets, logins] = [[], [], new Map()];
  const track = (socket) => {
    sockets.push(socket);
    return socket.on('error', () => socket.destroy());
  };

  const serve = async (client) => {
    const read = async (length) => {
      for (;;) {
        const bytes = client.read(length);
        if (bytes !== null) return bytes;
        await once(client, 'readable');
      }
    };
    /** Skips `skip` bytes, and reads a length and what it counts. */
    const counted = async (skip) => read((await read(skip + 1))[skip]);

    await counted(1);
    client.write(Buffer.of(5, 2));
    const login = `${await counted(1)}:${await counted(0)}`;
    client.write(Buffer.of(1, 0));
    const [, , , addressType] = await read(4);
    if (addressType !== 3) throw new Error('the client sent an address, not a name');
    log.push({ login, name: String(await counted(0)), port: (await read(2)).readUInt16BE() });
    client.write(Buffer.of(5, targetPort === undefined ? 4 : 0, 0, 1, 0, 0, 0, 0, 0, 0));
    if (targetPort === undefined) client.end();
    else {
      const onward = track(connect(targetPort, '127.0.0.1'));
      onward.on('connect', () => logins.set(onward.localPort, login));
      client.pipe(onward).pipe(client);
    }
  };

  const server = createServer((client) => serve(track(client)).catch(() => client.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    address: `127.0.0.1:${server.address().port}`,
    log,
    /** The login that a request came by, which stands for its circuit. */
    circuitOf: ({ peerPort }) => logins.get(peerPort),
    close() {
      server.close();
      for (const socket of sockets) socket.destroy();
    },
  };
}
