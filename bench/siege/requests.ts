export const SITE_NAME = 'siege.test';

/** One in ten is a page, which the mixed site is slow to make. */
export function pathFor(number: number): string {
  return number % 10 === 0 ? `/page/${number}` : `/file/${number}`;
}

export function rawRequest(methodAndPath: string, headers: string[], body = ''): string {
  return [`${methodAndPath} HTTP/1.1`, `Host: ${SITE_NAME}`, ...headers, '', body].join('\r\n');
}
