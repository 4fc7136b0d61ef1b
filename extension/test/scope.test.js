import { expect, test } from 'vitest';
import { siteInScope } from '#extension/background/scope.js';

const [A, B, WEB] = ['http://a.onion/', 'http://b.onion/', 'https://example.org/'];
const page = { url: A, method: 'GET', type: 'main_frame', tabId: 1 };
const part = { ...page, type: 'image', originUrl: A, documentUrl: A, frameAncestors: [] };
const within = (...urls) => urls.map((url) => ({ url }));

test.each([
  ['a typed address', page],
  ['a link from anywhere', { ...page, originUrl: WEB }],
  ['its own form', { ...page, method: 'POST', originUrl: A }],
  ['its own image', part],
  ['a subdomain on another port', { ...part, url: 'https://www.a.onion:8443/x' }],
  ['its own frame', { ...part, frameAncestors: within(A, A) }],
])('%s is in scope', (_, request) => {
  expect(siteInScope(request)).toBe('a.onion');
});

test.each([
  ['a site off Tor', { ...page, url: WEB }],
  ['a name that only holds .onion', { ...page, url: 'http://a.onion.example.org/' }],
  ['a request of no tab', { ...part, tabId: -1 }],
  ["another site's form", { ...page, method: 'POST', originUrl: B }],
  ['a form from a sandbox, which has no origin', { ...page, method: 'POST' }],
  ["another site's image of it", { ...part, originUrl: B, documentUrl: B }],
  ['its image inside a foreign page', { ...part, frameAncestors: within(WEB) }],
  ['its frame in a foreign frame in itself', { ...part, frameAncestors: within(B, A) }],
  ['its frame, steered by another', { ...part, type: 'sub_frame', originUrl: B }],
  ['a request of no known document', { ...part, documentUrl: undefined }],
])('%s is not', (_, request) => {
  expect(siteInScope(request)).toBeUndefined();
});
