import { createHmac, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { onTestFinished } from 'vitest';

/**
 * A control port that does SAFECOOKIE as the specification says, then gives each line to `script`.
 * Resolves to the options that connect to it, its cookie, the lines that it has heard and its
 * connections.
 */
export async function scriptedTor(script, { unixSocket = false, password } = {}) {
  const folder = await mkdtemp(join(tmpdir(), 'postern-test-'));
  const cookie = randomBytes(32);
  const cookieFile = join(folder, 'cookie');
  await writeFile(cookieFile, cookie);
  const heard = [];
  const sockets = [];

  const server = createServer({ noDelay: true }, (socket) => {
    sockets.push(socket);
    let expectedProof = password && Buffer.from(password).toString('hex');
    const lines = createInterface({ input: socket, crlfDelay: Number.POSITIVE_INFINITY });
    lines.on('error', () => {});
    lines.on('line', (line) => {
      heard.push(line);
      if (line.startsWith('AUTHCHALLENGE SAFECOOKIE ')) {
        const nonce = randomBytes(32);
        const transcript = Buffer.concat([cookie, Buffer.from(line.split(' ')[2], 'hex'), nonce]);
        const hash = (direction) =>
          createHmac('sha256', `Tor safe cookie authentication ${direction} hash`)
            .update(transcript)
            .digest('hex');
        expectedProof = hash('controller-to-server');
        const proof = hash('server-to-controller').toUpperCase();
        socket.write(
          `250 AUTHCHALLENGE SERVERHASH=${proof} SERVERNONCE=${nonce.toString('hex')}\r\n`,
        );
      } else if (line.startsWith('AUTHENTICATE')) {
        socket.write(line === `AUTHENTICATE ${expectedProof}` ? '250 OK\r\n' : '515 Wrong\r\n');
      } else {
        script(line, socket);
      }
    });
  });
  const path = join(folder, 'socket');
  await once(server.listen(unixSocket ? { path } : { host: '127.0.0.1', port: 0 }), 'listening');
  const address = unixSocket ? { path } : { host: '127.0.0.1', port: server.address().port };
  onTestFinished(async () => {
    for (const socket of sockets) socket.destroy();
    server.close();
    await rm(folder, { recursive: true });
  });
  return { options: { address, cookieFile }, cookie, heard, sockets };
}
