import type { OutgoingHttpHeader, OutgoingHttpHeaders, ServerResponse } from 'node:http';

type GivenHeaders = OutgoingHttpHeaders | OutgoingHttpHeader[];

/** Calls `edit` just before the head is written, when `getHeader` shows all of its headers. */
export function beforeHead(response: ServerResponse, edit: (status: number) => void): void {
  const writeHead = response.writeHead.bind(response);
  response.writeHead = (status: number, second?: string | GivenHeaders, third?: GivenHeaders) => {
    const reason = typeof second === 'string' ? second : undefined;
    if (!response.headersSent) {
      adoptHeaders(response, typeof second === 'string' ? third : (third ?? second));
      edit(status);
    }
    return writeHead(status, reason);
  };
}

/** Sets headers as `writeHead` would: they replace earlier ones, and a list may repeat a name. */
function adoptHeaders(response: ServerResponse, given: GivenHeaders | undefined): void {
  const pairs = Array.isArray(given) ? pairsOf(given) : Object.entries(given ?? {});
  for (const [name] of pairs) response.removeHeader(name);
  for (const [name, value] of pairs) {
    // Lists are copied, since Node would add to the caller's own.
    response.appendHeader(name, Array.isArray(value) ? [...value] : (value as string));
  }
}

export function pairsOf<Value>(list: Value[]): [string, Value][] {
  if (Array.isArray(list[0])) return list as [string, Value][];
  return list.flatMap((value, at) => (at % 2 === 1 ? [[String(list[at - 1]), value]] : []));
}
