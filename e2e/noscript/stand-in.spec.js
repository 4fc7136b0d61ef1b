// The stand-in for NoScript, against a site with no gate.

import { expect, test } from '@playwright/test';
import { startFakeOnion } from '../../dist/e2e/support/fake-onion.js';
import { launchFirefox } from '../../dist/e2e/support/firefox.js';
import { pressReload } from '../../dist/e2e/support/firefox-ui.js';
import {
  BRIEF_ACTIVATION,
  FOREIGN_ONION,
  followForeignLink,
  startForeignSite,
} from '../../dist/e2e/support/foreign-site.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { listenOnLoopback, ONION } from '../../dist/e2e/support/servers.js';
import { closeAfterEach, closingLater } from '../challenged-browser.js';

skipWithout(test, 'firefox-esr');
closeAfterEach();

const ORIGIN = `http://${ONION}`;
const HTML = { 'content-type': 'text/html', 'cache-control': 'no-store' };
const HEAD = '<!doctype html><link rel="icon" href="data:,"><body>';
const REFRESH = '<meta http-equiv="refresh" content="1; url=/next">';

async function browse(options, serve) {
  const site = closingLater(await listenOnLoopback(serve));
  const foreign = closingLater(await startForeignSite());
  const sites = { [ONION]: site.port, [FOREIGN_ONION]: foreign.port };
  const { socksPort } = closingLater(await startFakeOnion(sites));
  return closingLater(await launchFirefox({ ...options, socksPort }));
}

const shows = (page, text) =>
  expect
    .poll(() => page.evaluate('document.body.innerText').catch(() => ''), { intervals: [50] })
    .toContain(text);

test('at Safer, a tab that another site opened loads pages without cookies', async () => {
  let hasLooped = false;
  const { page } = await browse(
    { level: 'safer', prefs: BRIEF_ACTIVATION },
    ({ url, headers }, response) => {
      if (url === '/loop' && !hasLooped) {
        hasLooped = true;
        return response.writeHead(307, { location: url }).end();
      }
      const cookie = { '/login': 'login=1', '/plant': 'planted=1' }[url];
      response.writeHead(200, { ...HTML, ...(cookie && { 'set-cookie': cookie }) });
      const refresh = url === '/refresh' ? REFRESH : '';
      response.end(
        `${HEAD}${refresh}${url} got [${headers.cookie ?? ''}] <a href="/link">link</a>`,
      );
    },
  );
  const open = (path, kind = 'new-tab') => followForeignLink(page, ORIGIN + path, kind);
  await page.goto(`${ORIGIN}/login`);
  expect(await page.evaluate('typeof WebAssembly')).toBe('undefined');
  await shows(await open('/here', 'same-tab'), '/here got [login=1]');

  let tab = await open('/plant');
  await shows(tab, '/plant got []');
  expect(await tab.evaluate('fetch("/fetch").then((r) => r.text())')).toContain('[login=1]');
  await tab.locator('a').click();
  await shows(tab, '/link got [login=1]');

  tab = await open('/behind', 'middle-click');
  await shows(tab, '/behind got []');
  await pressReload(tab);
  await shows(tab, '/behind got [login=1]');

  tab = await open('/refresh');
  await shows(tab, '/next got []');
  await tab.goto(`${ORIGIN}/typed`);
  await shows(tab, '/typed got [login=1]');

  await shows(await open('/loop'), '/loop got [login=1]');

  tab = await open('/orphan');
  await shows(tab, '/orphan got []');
  await page.close();
  await tab.evaluate((markup) => document.head.insertAdjacentHTML('beforeend', markup), REFRESH);
  await shows(tab, '/next got [login=1]');
});

/** Stops inside the second `<noscript>` until `resume` is called. */
function pausingSite() {
  const site = ({ url, headers }, response) => {
    response.writeHead(200, { ...HTML, 'set-cookie': 'login=1' });
    if (url === '/refresh') return response.end(`${HEAD}<noscript>${REFRESH}</noscript>`);
    if (url !== '/') return response.end(`${HEAD}${url} got [${headers.cookie ?? ''}]`);
    response.write(`${HEAD}<script>document.write('scripted')</script>${' '.repeat(1024)}
      <noscript><b>whole</b></noscript> <noscript><b>first</b> `);
    site.resume = () => response.end('<b>second</b></noscript> end');
  };
  return site;
}

async function textAfterPause(page, site) {
  await page.goto(ORIGIN, { waitUntil: 'commit' });
  await shows(page, 'whole');
  site.resume();
  await shows(page, 'end');
  return page.evaluate('document.body.innerText');
}

test('at Safest, script is blocked and a half-parsed <noscript> loses its rest', async () => {
  const site = pausingSite();
  const { page } = await browse({ level: 'safest' }, site);
  expect(await textAfterPause(page, site)).toMatch(/^whole (first )?end$/);
  const tab = await followForeignLink(page, `${ORIGIN}/refresh`, 'new-tab');
  await shows(tab, '/next got [login=1]');
});

test('with JavaScript switched off, Firefox itself shows all of it', async () => {
  const site = pausingSite();
  const { page } = await browse({ level: 'safest', javascript: false }, site);
  expect(await textAfterPause(page, site)).toBe('whole first second end');
});
