/** Moves bodies between a visitor and the site, and tells the policy when their buffers fill. */

import type { ClientRequest, IncomingMessage, ServerResponse } from 'node:http';
import { Socket } from 'node:net';
import { type Readable, Transform } from 'node:stream';
import type { Job, Way } from '../policy/job.js';
import type { RawHeaders } from './forwarded-headers.js';
import type { Visit } from './visit.js';

export const UPGRADE = ['Connection', 'Upgrade', 'Upgrade', 'websocket'];
const LINGER_MS = 30_000;
const HEAD_WAIT_MS = 500;
const ACCEPTED_STALL_MS = 3000;

export function relayUpload(
  { request, response }: Visit,
  outgoing: ClientRequest,
  job: Job | undefined,
): void {
  outgoing.once('socket', readOnAfterHangUp);
  // Node keeps the head for the body's first bytes, while the site's limit on waiting for one runs.
  const sendHead = (): unknown =>
    outgoing.writableEnded || outgoing.destroyed || outgoing.write('', 'latin1');
  const timer = setTimeout(sendHead, HEAD_WAIT_MS);
  outgoing.once('close', () => clearTimeout(timer));
  if (!response.shouldKeepAlive || request.httpVersion === '1.0') lingerOnClose(request);
  followPauses(request, job, 'toSite');
  (job ? request.pipe(holdingBackEnd(request, job)) : request).pipe(outgoing);
}

/**
 * A site that has accepted an upload may still be reading it. At the end of the response Node would
 * close the connection, so that end waits for as long as the upload keeps moving.
 */
export function endAfterUpload(answer: IncomingMessage, outgoing: ClientRequest): void {
  const push = answer.push.bind(answer);
  answer.push = (chunk: unknown, encoding) => {
    if (chunk !== null || outgoing.writableFinished || outgoing.destroyed)
      return push(chunk, encoding);
    const { socket } = outgoing;
    const bytesTaken = (): number => (socket ? socket.bytesWritten - socket.writableLength : 0);
    let before = bytesTaken();
    const timer = setInterval(() => {
      if (bytesTaken() === before) end();
      before = bytesTaken();
    }, ACCEPTED_STALL_MS);
    const end = (): void => {
      clearInterval(timer);
      push(null);
    };
    outgoing.once('finish', end).once('close', () => clearInterval(timer));
    // Node has stopped passing this on.
    socket?.on('drain', () => outgoing.emit('drain'));
    return true;
  };
}

function holdingBackEnd({ headers }: IncomingMessage, job: Job): Transform {
  let left = Number(headers['content-length'] ?? Infinity);
  return new Transform({
    transform(chunk: Buffer, _encoding, done) {
      left -= chunk.length;
      if (left > 0) done(null, chunk);
      else job.finishUpload(() => done(null, chunk));
    },
    flush: (done) => job.finishUpload(done),
  });
}

/**
 * A site may answer an upload early and close. Node would end the socket at the next failed write,
 * with the answer still unread. If there is no answer, reading fails in its turn.
 */
function readOnAfterHangUp(socket: Socket): void {
  type Done = (error?: NodeJS.ErrnoException | null) => void;
  const forgiving =
    (done: Done): Done =>
    (error) =>
      done(error?.code === 'EPIPE' || error?.code === 'ECONNRESET' ? null : error);
  const { _write: write, _writev: writeMany } = socket;
  socket._write = (chunk, encoding, done) => write.call(socket, chunk, encoding, forgiving(done));
  socket._writev = (chunks, done) => writeMany?.call(socket, chunks, forgiving(done));
}

/**
 * Node closes a connection as soon as its last response is written. With an upload still coming that
 * is a reset, and a client that reads only once it has sent everything would never see the answer.
 */
function lingerOnClose(request: IncomingMessage): void {
  const { socket } = request;
  const close = (): void => Socket.prototype.destroySoon.call(socket);
  socket.destroySoon = () => {
    if (request.complete) return close();
    const deadline = setTimeout(() => socket.destroy(), LINGER_MS);
    socket.once('close', () => clearTimeout(deadline)).end();
    request.once('end', close);
  };
}

function followPauses(source: Readable, job: Job | undefined, way: Way): void {
  // A pipe also pauses its source when that has ended.
  const follow = (): void => job?.setFull(way, source.isPaused() && !source.readableEnded);
  source.on('pause', follow).on('resume', follow).on('end', follow);
}

export function relayBody(
  answer: IncomingMessage,
  response: ServerResponse,
  job: Job | undefined,
): void {
  // Not `pipe`, whose many listeners cost a small response as much as the gate's own checks do.
  answer.on('data', (chunk: Buffer) => {
    if (response.write(chunk)) return;
    answer.pause();
    response.once('drain', () => {
      job?.setFull('toVisitor', false);
      answer.resume();
    });
    job?.setFull('toVisitor', true);
  });
  // A response that breaks off must not look complete.
  answer.on('error', () => response.destroy()).on('end', () => response.end());
  // The headers go now, with any body that came with them. `flushHeaders` would send them as UTF-8.
  response.write('', 'latin1');
}

export function splice(
  visit: Visit,
  headers: RawHeaders,
  site: Socket,
  job: Job | undefined,
): void {
  const visitor = visit.request.socket;
  const lines = [...headers, ...UPGRADE].map((part, at) =>
    at % 2 === 0 ? `${part}: ` : `${part}\r\n`,
  );
  visitor.write(`HTTP/1.1 101 Switching Protocols\r\n${lines.join('')}\r\n`, 'latin1');
  const forward = (from: Socket, to: Socket, way: Way): void => {
    from.setTimeout(0).once('close', () => to.destroySoon());
    followPauses(from, job, way);
    from.pipe(to);
  };
  forward(visitor, site, 'toSite');
  forward(site, visitor, 'toVisitor');
}
