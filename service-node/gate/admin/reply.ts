import type { OutgoingHttpHeaders } from 'node:http';

export interface Reply {
  status: number;
  headers: OutgoingHttpHeaders;
  body: string;
}

export function content(type: string, body: string, headers?: OutgoingHttpHeaders): Reply {
  return { status: 200, headers: { 'content-type': type, ...headers }, body };
}

export function json(value: unknown): Reply {
  return content('application/json', `${JSON.stringify(value)}\n`);
}

export function line(status: number, text: string, headers?: OutgoingHttpHeaders): Reply {
  return { ...content('text/plain; charset=utf-8', `${text}\n`, headers), status };
}
