/** A WebSocket handshake, which Node hands over as a bare socket with no response. */

import type { Socket } from 'node:net';
import type { Core } from '../core.js';
import { GATE_HEADER } from '../http/forwarded-headers.js';
import type { Visit } from '../http/visit.js';
import type { Job } from '../policy/job.js';
import { pairsOf } from './head.js';

const WHOLE_HEAD = /^(HTTP\/1\.1 (\d{3})[^\r]*)((?:\r\n[^\r]+)*)\r\n\r\n/;

/** The app's first write is its answer. If that holds the whole head, the head is amended. */
export function followHandshake(visit: Visit, job: Job | undefined, core: Core): void {
  const { addHeaders, dates } = core;
  const { socket } = visit.request;
  const { write } = socket;
  if (job) socket.once('close', () => job.release());
  socket.write = ((chunk: string | Uint8Array, ...rest: unknown[]) => {
    socket.write = write;
    const text = typeof chunk === 'string' ? chunk : Buffer.from(chunk).toString('latin1');
    let status = 101;
    const amended = text.replace(WHOLE_HEAD, (_, first: string, code: string, others: string) => {
      status = Number(code);
      const lines = others.split('\r\n').slice(1);
      const header = (name: string): string | undefined =>
        lines.find((line) => line.toLowerCase().startsWith(`${name}:`))?.replace(/^.*?:\s*/, '');
      const added = pairsOf(addHeaders(visit, status, header)).map((pair) => pair.join(': '));
      const mask = dates.forResponse(visit.site, header('date'));
      const kept = lines.flatMap((line) => {
        const [, name = '', gap, given = ''] = /^([^:]*)(:\s*)(.*)/s.exec(line) ?? [];
        const value = GATE_HEADER.test(name) ? undefined : mask(name.toLowerCase(), given);
        return value === undefined ? [] : value === given ? [line] : [name + gap + value];
      });
      return [first, ...kept, ...added, '', ''].join('\r\n');
    });
    job?.answered(status);
    const bytes = typeof chunk === 'string' ? amended : Buffer.from(amended, 'latin1');
    return Reflect.apply(write, socket, [bytes, ...rest]);
  }) as Socket['write'];
}
