/** The least that Node can do: a fixed reply or, given a port, a proxy to it. Reports its own port. */

import { Agent, createServer, type RequestListener, request } from 'node:http';
import type { AddressInfo } from 'node:net';

const BODY = Buffer.alloc(1000, 'page ');
const port = process.argv[2];
const agent = new Agent({ keepAlive: true });

const reply: RequestListener = (_incoming, response) => {
  response.writeHead(200, { 'content-type': 'text/html', 'content-length': BODY.length }).end(BODY);
};

const proxy: RequestListener = (incoming, response) => {
  const { method, url: path, headers } = incoming;
  const outgoing = request({ host: '127.0.0.1', port, agent, method, path, headers }, (answer) =>
    answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers)),
  );
  incoming.pipe(outgoing);
};

const server = createServer({ keepAliveTimeout: 120_000 }, port ? proxy : reply);
server.listen(0, '127.0.0.1', () => process.send?.((server.address() as AddressInfo).port));
process.on('disconnect', () => process.exit());
