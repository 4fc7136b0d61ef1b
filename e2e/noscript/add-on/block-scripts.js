// Blocks script by policy. Firefox still counts scripting as on, so it hides each <noscript>.

const POLICY = { name: 'Content-Security-Policy', value: "script-src 'none'; worker-src 'none'" };

browser.webRequest.onHeadersReceived.addListener(
  ({ responseHeaders }) => ({ responseHeaders: [...responseHeaders, POLICY] }),
  { urls: ['*://*/*'], types: ['main_frame', 'sub_frame', 'object'] },
  ['blocking', 'responseHeaders'],
);
