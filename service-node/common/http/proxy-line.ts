/** The line that tor sends first when `HiddenServiceExportCircuitID haproxy` is set. */

import type { Socket } from 'node:net';

const PREFIX = 'PROXY ';
/** The longest line that version 1 of the PROXY protocol allows (its section 2.1). */
const MAX_LINE_BYTES = 107;
const LINE = /^PROXY (?:UNKNOWN[ -~]*|TCP[46] ([0-9a-f:.]+) ([0-9a-f:.]+) \d{1,5} \d{1,5})$/i;
const TOR_SOURCE = /^fc00:dead:beef:4dad::([0-9a-f]{1,4}):([0-9a-f]{1,4})$/i;
const ADMITTED_DESTINATION = /^fc00:dead:beef:4dad((?::[0-9a-f]{4}){4})$/;

export interface ProxyLine {
  /** Undefined if the line came from something other than tor. Its addresses are never used. */
  circuit: number | undefined;
  /** From a patched tor: its name for the introduction, if the gate admitted that. */
  introduction: string | undefined;
  length: number;
}

export function parseProxyLine(bytes: Buffer): ProxyLine | 'incomplete' | 'invalid' {
  const text = bytes.toString('latin1', 0, MAX_LINE_BYTES);
  if (!PREFIX.startsWith(text.slice(0, PREFIX.length))) return 'invalid';
  const end = text.indexOf('\r\n');
  if (end === -1) return text.length < MAX_LINE_BYTES ? 'incomplete' : 'invalid';
  const line = LINE.exec(text.slice(0, end));
  if (line === null) return 'invalid';
  const [, high, low = ''] = TOR_SOURCE.exec(line[1] ?? '') ?? [];
  const circuit =
    high === undefined ? undefined : Number.parseInt(high, 16) * 65_536 + Number.parseInt(low, 16);
  const introduction = ADMITTED_DESTINATION.exec(line[2] ?? '')?.[1]?.replaceAll(':', '');
  return { circuit, introduction, length: end + 2 };
}

/** Takes the line off the socket and leaves that paused, with whatever followed the line unread. */
export function readProxyLine(socket: Socket, done: (line: ProxyLine | 'invalid') => void): void {
  let received: Buffer = Buffer.alloc(0);
  const onEnd = (): void => void socket.destroy();
  const onData = (chunk: Buffer): void => {
    received = Buffer.concat([received, chunk]);
    const line = parseProxyLine(received);
    if (line === 'incomplete') return;
    socket.off('data', onData).off('end', onEnd).pause();
    if (line !== 'invalid') socket.unshift(received.subarray(line.length));
    done(line);
  };
  socket.on('data', onData).on('end', onEnd);
}
