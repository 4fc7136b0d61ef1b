import type { IncomingHttpHeaders } from 'node:http';
import { HEADERS } from '../../sdk-ts/wire/names.js';

export const SITE_NAME = 'siege.test';

/** One in ten is a page, which the mixed site is slow to make. */
export function pathFor(number: number): string {
  return number % 10 === 0 ? `/page/${number}` : `/file/${number}`;
}

export function rawRequest(methodAndPath: string, headers: string[], body = ''): string {
  return [`${methodAndPath} HTTP/1.1`, `Host: ${SITE_NAME}`, ...headers, '', body].join('\r\n');
}

/** What tor sends ahead of each connection on the circuit with this number. */
export function proxyLine(circuit: number): string {
  const halves = [circuit >>> 16, circuit & 0xffff].map((half) => half.toString(16));
  return `PROXY TCP6 fc00:dead:beef:4dad::${halves.join(':')} ::1 65535 80\r\n`;
}

/** The tokens that a response asks for, if it says. */
export function needIn(headers: IncomingHttpHeaders): number | undefined {
  const need = headers[HEADERS.need];
  return need === undefined ? undefined : Number(need);
}
