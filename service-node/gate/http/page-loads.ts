/** Whether a browser will show the response to a person. */

import type { IncomingHttpHeaders } from 'node:http';

/** These ask for any type at all, just as curl and git do. */
const SMALL_BROWSER = /^(?:E?Links|Lynx|w3m|Dillo|NetSurf)\b|^Mozilla\/[^)]*\) NetSurf\//;

export function isPageLoad(headers: IncomingHttpHeaders): boolean {
  const { accept = '', 'sec-fetch-mode': mode } = headers;
  if (mode === 'navigate') return true;
  if (headers['x-requested-with'] === 'XMLHttpRequest') return false;
  const wantsHtml = accept.startsWith('text/html');
  // A service worker that passes a load on changes its mode, but keeps a header that only loads get.
  if (mode !== undefined) return wantsHtml && headers['upgrade-insecure-requests'] === '1';
  // Browsers send no Sec-Fetch headers to what they deem insecure, but then most ask for HTML first.
  return wantsHtml || (accept === '*/*' && SMALL_BROWSER.test(headers['user-agent'] ?? ''));
}

/** It runs no script and loads no frame. No other browser asks for any kind of text at all. */
export function isTextBrowser(headers: IncomingHttpHeaders): boolean {
  const { accept = '', 'user-agent': agent = '', 'sec-fetch-mode': mode } = headers;
  return mode === undefined && (accept.includes('text/*') || SMALL_BROWSER.test(agent));
}
