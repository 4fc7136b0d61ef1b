import { readdirSync, readFileSync } from 'node:fs';
import { connect } from 'node:net';

export interface Server {
  port: number;
  pid: number | undefined;
}

const CONNECTIONS = 32;
const REQUESTS_PER_CONNECTION = 750;

/** The server's CPU seconds for each request. Connections take the `requests` in turn. Linux only. */
export async function cpuPerRequest(
  server: Server,
  requests: string[],
  status: number,
): Promise<number> {
  const before = cpuSeconds(server);
  await Promise.all(
    Array.from({ length: CONNECTIONS }, (_, number) =>
      repeat(server, requests[number % requests.length] ?? '', status),
    ),
  );
  return (cpuSeconds(server) - before) / (CONNECTIONS * REQUESTS_PER_CONNECTION);
}

function repeat({ port }: Server, request: string, status: number): Promise<void> {
  return new Promise((resolve, reject) => {
    let [left, received] = [REQUESTS_PER_CONNECTION, ''];
    const socket = connect({ port, host: '127.0.0.1', noDelay: true }).setEncoding('latin1');
    socket.on('error', reject).on('close', () => reject(new Error('a connection was closed')));
    socket.on('data', (text) => {
      received += text;
      const length = Number(/content-length: (\d+)/i.exec(received)?.[1]);
      if (received.length !== received.indexOf('\r\n\r\n') + 4 + length) return;
      if (!received.startsWith(`HTTP/1.1 ${status} `)) {
        socket.destroy(new Error(`expected ${status}, not ${received.slice(0, 12)}`));
      } else if (--left > 0) {
        received = '';
        socket.write(request);
      } else {
        socket.destroy();
        resolve();
      }
    });
    socket.write(request);
  });
}

/** Of all its threads, in the kernel too. */
function cpuSeconds({ pid }: Server): number {
  const nanoseconds = readdirSync(`/proc/${pid}/task`).map((thread) =>
    Number.parseInt(readFileSync(`/proc/${pid}/task/${thread}/schedstat`, 'latin1'), 10),
  );
  return nanoseconds.reduce((sum, part) => sum + part) / 1e9;
}
