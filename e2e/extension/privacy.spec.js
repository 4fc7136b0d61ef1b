// What sites can see of the extension, judged from their own logs.

import { expect, test } from '@playwright/test';
import { allowByClick, clickToolbarButton, closePopup } from '../../dist/e2e/support/extension.js';
import { launchFirefox } from '../../dist/e2e/support/firefox.js';
import { keyOfToken } from '../../sdk-ts/test/support/protocol.js';
import { closingLater, pageSays, useExtension } from './fixtures.js';
import {
  BROWSER,
  html,
  onionSite,
  plainSite,
  redirect,
  setOptions,
  shows,
  singleUsePasses,
  stockedSite,
  useBrowser,
} from './test-gates.js';

useExtension();
const browser = useBrowser();

const OPEN_TO_ALL = {
  'access-control-allow-origin': '*',
  'access-control-allow-headers': '*, authorization',
};

const script = (source) => ({ headers: { 'content-type': 'text/javascript' }, body: source });
const submitting = (action, attributes = 'method="post"') =>
  `<form action="${action}" ${attributes}></form><script>document.forms[0].submit()</script>`;

/** A whole purchase elsewhere. Whatever the extension began before it has by then reached a server. */
const afterOtherWork = (page) => stockedSite(page);

test('sites that are not allowed see the same as from a Firefox without the extension', async () => {
  /** Asks in every way, calm and then under siege, and tells the server what its script saw. */
  async function probe(page, site) {
    site.log.length = 0;
    site.options.mode = 'open';
    await page.goto(site.origin);
    for (const mode of ['open', 'siege']) {
      site.options.mode = mode;
      await page.evaluate(async () => {
        const seen = [];
        for (const init of [{}, { method: 'POST', headers: { authorization: 'Basic eDp5' } }]) {
          const response = await fetch('/data', init);
          seen.push(response.status, response.redirected, [...response.headers.keys()]);
        }
        for (const tag of ['img', 'script', 'iframe']) {
          const element = Object.assign(document.createElement(tag), { src: `/${tag}` });
          await new Promise((resolve) => {
            element.onload = element.onerror = resolve;
            // Layout would raise an image's Priority header, if it happened to come first.
            if (tag !== 'img') document.body.append(element);
          });
        }
        seen.push(document.documentElement.outerHTML, Object.keys(window));
        await fetch('/report', { method: 'POST', body: JSON.stringify(seen) });
      });
    }
    await page.goto(`${site.origin}/besieged`);
    await pageSays(page, 'token-needed');
  }
  const seenBy = ({ log }) =>
    log.map(({ method, url, headers, body }) => [method, url, Object.entries(headers), `${body}`]);

  const { page, onion } = browser;
  const [stranger, plain] = [await onionSite(), await plainSite()];
  const bare = closingLater(await launchFirefox({ ...BROWSER, socksPort: onion.socksPort }));
  for (const site of [stranger, plain]) await probe(bare.page, site);
  await bare.close();
  const [atStranger, atPlain] = [seenBy(stranger), seenBy(plain)];
  expect([atStranger.length, atPlain.length]).toEqual([14, 14]);

  // Consent for one site is no consent for the next.
  await stockedSite(page);
  for (const site of [stranger, plain]) await probe(page, site);
  await afterOtherWork(page);
  expect(seenBy(stranger)).toEqual(atStranger);
  expect(seenBy(plain)).toEqual(atPlain);

  await setOptions(browser, { allSites: true });
  await probe(page, plain);
  await page.goto(stranger.origin);
  await pageSays(page, 'welcome');
  expect(stranger.tokensShown()).toHaveLength(1);
  expect(seenBy(plain)).toEqual(atPlain);
});

const FOREIGNERS = {
  'an onion site': () => onionSite({ mode: 'open' }),
  'an allowed onion site': (page) => stockedSite(page, { mode: 'open' }),
  'a site that is no onion': () => plainSite({ mode: 'open' }),
};

for (const [kind, startForeigner] of Object.entries(FOREIGNERS)) {
  test(`embedding a stocked site in ${kind} causes no token, no work and no retry`, async () => {
    const { page } = browser;
    const site = await stockedSite(page, { mode: 'open' });
    const foreigner = await startForeigner(page);
    const asked = [];
    const at = (path) => {
      asked.push(path);
      return site.origin + path;
    };
    const embedding = (prefix) => {
      const fetching = (path, init = '') =>
        `fetch('${at(prefix + path)}', { mode: 'no-cors', credentials: 'include', ${init} })`;
      foreigner.pages[`${prefix}.js`] = script(
        `${fetching('/worker')}.finally(() => postMessage(''))`,
      );
      foreigner.pages[`${prefix}/bounce`] = redirect(302, at(`${prefix}/bounced`));
      return html(`<body>
        <iframe src="${at(`${prefix}/frame`)}"></iframe>
        <iframe src="${prefix}/bounce"></iframe>
        <iframe sandbox srcdoc="<img src='${at(`${prefix}/sandboxed`)}'>"></iframe>
        <object data="${at(`${prefix}/object`)}"></object>
        <img src="${at(`${prefix}/image`)}">
        <link rel="stylesheet" href="${at(`${prefix}/style`)}">
        <script src="${at(`${prefix}/script`)}"></script>
        <iframe name="sink"></iframe>
        ${submitting(at(`${prefix}/framed-form`), 'method="post" target="sink"')}
        <script>
          Promise.allSettled([
            ${fetching('/fetch')},
            ${fetching('/post', "method: 'POST'")},
            new Promise((resolve) => { new Worker('${prefix}.js').onmessage = resolve; }),
            new Promise((resolve) => { onload = resolve; }),
          ]).then(() => fetch('${prefix}/done'));
        </script>`);
    };
    const allAsked = async (prefix) => {
      await expect.poll(() => foreigner.hits(`${prefix}/done`).length).toBe(1);
      await expect.poll(() => asked.filter((path) => site.hits(path).length === 0)).toEqual([]);
    };

    // The site's own page frames the foreigner, which embeds the site again.
    await page.goto(site.origin);
    site.options.mode = 'siege';
    site.log.length = 0;
    foreigner.pages['/nested'] = embedding('/nested');
    await page.evaluate((src) => {
      document.body.append(Object.assign(document.createElement('iframe'), { src }));
    }, `${foreigner.origin}/nested`);
    await allAsked('/nested');

    foreigner.pages['/top'] = embedding('/top');
    await page.goto(`${foreigner.origin}/top`);
    await allAsked('/top');

    foreigner.pages['/form'] = html(submitting(at('/form')));
    foreigner.pages['/form-bounce'] = redirect(307, at('/bounced-form'));
    foreigner.pages['/bounced-form'] = html(submitting('/form-bounce'));
    for (const path of ['/form', '/bounced-form']) {
      await page.goto(foreigner.origin + path, { waitUntil: 'commit' });
      await expect.poll(() => site.hits(path).length).toBeGreaterThan(0);
      await pageSays(page, 'token-needed');
    }

    await afterOtherWork(page);
    expect(site.log.map(({ url }) => url).sort()).toEqual(asked.sort());
    expect(site.tokensShown()).toEqual([]);

    await page.goto(`${site.origin}/own`);
    await pageSays(page, 'welcome');
    expect(site.tokensShown()).toHaveLength(1);
    expect(site.dealings()).toEqual([]);
  });
}

test('a foreign form that hides its origin costs no token either', async () => {
  const { page } = browser;
  const site = await stockedSite(page, singleUsePasses());
  const foreigner = await onionSite({ mode: 'open' });
  const framed = (attribute) => html(`<iframe ${attribute}></iframe>`);
  const toTop = (path) => submitting(site.origin + path, 'method="post" target="_top"');
  Object.assign(foreigner.pages, {
    '/no-referrer': html(toTop('/no-referrer'), { 'referrer-policy': 'no-referrer' }),
    '/sandboxed': html(toTop('/sandboxed'), {
      'content-security-policy': 'sandbox allow-scripts allow-forms',
    }),
    '/sandboxed-frame': framed(
      `sandbox="allow-scripts allow-forms allow-top-navigation" srcdoc='${toTop('/sandboxed-frame')}'`,
    ),
  });

  const paths = Object.keys(foreigner.pages);
  site.log.length = 0;
  for (const path of paths) {
    await page.goto(foreigner.origin + path, { waitUntil: 'commit' });
    await expect.poll(() => page.evaluate('location.href').catch(String)).toBe(site.origin + path);
  }
  expect(site.log.map(({ url, token }) => [url, token])).toEqual(
    paths.map((url) => [url, undefined]),
  );

  await page.goto(`${site.origin}/own`);
  expect(site.tokensShown()).toHaveLength(1);
});

test("no request names the extension, and the extension's own carry no cookie or other tag", async () => {
  const { page } = browser;
  const tags = { 'set-cookie': 'tag=1; Path=/', etag: '"tag"', 'cache-control': 'no-cache' };
  const tagged = (reply) => ({ ...reply, headers: { ...tags, ...reply.headers } });
  const tamper = { site: tagged, directory: tagged, quote: tagged, issue: tagged };
  const site = await onionSite({ price: 1, passRequests: 1, tamper });
  await page.goto(site.origin);
  await shows(await allowByClick(page), /8 tokens/);
  await closePopup(page);
  await page.evaluate(() => fetch('/post', { method: 'POST' }).then(() => {}));

  expect(site.batches).toEqual([1, 4, 4]);
  const [refused, retried] = site.hits('/post');
  expect(refused.headers.cookie).toContain('tag=1');
  expect(retried.token).toBeDefined();
  // The site's own cookie goes with the new token, and the old pass does not.
  expect(retried.headers.cookie).toBe('tag=1');
  // The keys are read again for each batch that is kept, and no connection serves two requests.
  expect(site.requestsTo('directory')).toHaveLength(5);
  expect(new Set(site.dealings().map(({ peerPort }) => peerPort)).size).toBe(
    site.dealings().length,
  );
  expect(JSON.stringify(site.log.map(({ url, headers }) => [url, headers]))).not.toMatch(
    /moz-extension/i,
  );
  const telling = /^(cookie|origin|referer|authorization|if-.*)$/;
  const names = site.dealings().flatMap(({ headers }) => Object.keys(headers));
  expect(names.filter((name) => telling.test(name))).toEqual([]);
});

for (const [kind, startElsewhere] of [
  ['another allowed onion site', (page) => stockedSite(page, { mode: 'open' })],
  ['a site that is no onion', () => plainSite({ mode: 'open' })],
]) {
  test.describe(`a redirect to ${kind}`, () => {
    /** The site takes a token for each of `ways`, and redirects the request that carries it. */
    async function expectNoTokenFollows(ways) {
      const { page } = browser;
      const elsewhere = await startElsewhere(page);
      elsewhere.options.site = () => html('elsewhere', OPEN_TO_ALL);
      for (const [name, { header, prepare, send }] of Object.entries(ways)) {
        const site = await stockedSite(page, singleUsePasses());
        for (const status of [302, 307]) {
          const path = `/${name}-${status}`;
          site.options.mode = 'open';
          await prepare?.(page, site);
          await page.goto(site.origin);
          site.options.mode = 'siege';
          site.pages[path] = redirect(status, elsewhere.origin + path);
          await send(page, site.origin + path);
          await expect
            .poll(() => elsewhere.hits(path).filter(({ method }) => method !== 'OPTIONS').length)
            .toBe(1);

          const { token, headers } = site.hits(path).at(-1);
          expect(headers[header], `${path} carried a token`).toContain(token);
          const seen = JSON.stringify(elsewhere.hits(path).map((request) => request.headers));
          expect(seen).not.toContain(token);
          expect(seen).not.toMatch(/PrivateToken|postern-token/i);
        }
      }
    }

    test("takes no token along with a script's request", () => {
      const fetching = (headers) => (page, url) =>
        page.evaluate(([url, headers]) => fetch(url, { headers }).then(() => {}), [url, headers]);
      const xhr = (page, url) =>
        page.evaluate((url) => {
          const request = new XMLHttpRequest();
          request.open('POST', url);
          request.setRequestHeader('authorization', 'Basic eDp5');
          request.send('text');
        }, url);
      return expectNoTokenFollows({
        fetch: { header: 'authorization', send: fetching({}) },
        login: { header: 'postern-token', send: fetching({ authorization: 'Basic eDp5' }) },
        xhr: { header: 'postern-token', send: xhr },
      });
    });

    test('takes no token along with a navigation', () => {
      const go = (page, url) => page.goto(url);
      const post = async (page, action) => {
        await page.evaluate((action) => {
          const form = Object.assign(document.createElement('form'), { action, method: 'post' });
          document.body.appendChild(form).submit();
        }, action);
        await pageSays(page, 'elsewhere');
      };
      /** From then on Firefox itself puts the password in `Authorization`. */
      const logIn = async (page, site) => {
        site.pages['/login'] = ({ headers }) =>
          headers.authorization ? {} : { status: 401, headers: { 'www-authenticate': 'Basic' } };
        await page.goto(site.origin);
        await page.evaluate(() => {
          const request = new XMLHttpRequest();
          request.open('GET', '/login', false, 'x', 'y');
          request.send();
        });
      };
      return expectNoTokenFollows({
        link: { header: 'authorization', send: go },
        form: { header: 'authorization', send: post },
        login: { header: 'postern-token', prepare: logIn, send: go },
      });
    });
  });
}

test("the extension's own requests follow no redirect and no issuer off the site", async () => {
  const { page } = browser;
  await setOptions(browser, { allSites: true });
  for (const elsewhere of [await onionSite(), await plainSite()]) {
    const away = (_reply, { url }) => redirect(307, elsewhere.origin + url);
    for (const [route, options] of [
      ['directory', { requestUri: `${elsewhere.origin}/issue` }],
      ['directory', { tamper: { directory: away } }],
      ['issue', { tamper: { issue: away } }],
    ]) {
      const site = await onionSite(options);
      await page.goto(site.origin);
      await pageSays(page, 'token-needed');
      expect(site.requestsTo(route)).not.toEqual([]);
    }
    expect(elsewhere.log).toEqual([]);
    expect(browser.onion.requests.filter(({ host }) => host === elsewhere.host)).toEqual([]);
  }
});

test("one site's challenge is never answered from another's wallet", async () => {
  const { page } = browser;
  const site = await stockedSite(page);
  const { keys } = site.options;
  await setOptions(browser, { allSites: true });

  // It passes the other's challenge on, even from a name that begins with the other's address.
  for (const prefix of ['', `${site.host}.`]) {
    const relay = await onionSite({ keys, challenge: { issuer: site.host } });
    await page.goto(`http://${prefix}${relay.host}/`);
    await shows(await clickToolbarButton(page), /not its usual one/);
    await closePopup(page);
    expect(relay.log.map(({ url, token }) => [url, token])).toEqual([['/', undefined]]);
  }

  // It has the other's very keys, and is reached through the other's redirect.
  const twin = await onionSite({ keys });
  site.pages['/away'] = redirect(302, twin.origin);
  await page.goto(`${site.origin}/away`);
  await pageSays(page, 'welcome');
  expect(twin.batches[0]).toBe(1);
  const ownerOf = (token) => [site, twin].find(({ host }) => keyOfToken(token, host, keys))?.host;
  expect(site.tokensShown().map(ownerOf)).toEqual([site.host]);
  expect(twin.tokensShown().map(ownerOf)).toEqual([twin.host]);
});
