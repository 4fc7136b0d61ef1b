// The pages in other languages, and with the site's own name and logo.

import { fileURLToPath } from 'node:url';
import { expect, test } from '@playwright/test';
import { pressReload } from '../../dist/e2e/support/firefox-ui.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { LANGUAGES } from '../../dist/service-node/gate/pages/languages.js';
import { waitingFrame } from '../../dist/service-node/gate/pages/waiting-frame.js';
import { parseConfig } from '../../dist/service-node/gate/settings/sources.js';
import {
  capture,
  closeAfterEach,
  inChromium,
  inFirefox,
  isPayment,
} from '../challenged-browser.js';
import {
  FORM_IS_OPEN,
  isInside,
  isWait,
  sendForm,
  shows,
  siteWithForm,
  switchScriptOff,
} from './fixtures.js';

skipWithout(test, 'firefox-esr', 'chromium');
closeAfterEach();

const { words: persian } = LANGUAGES.get('fa');
const NAME = '<b>News</b> & "Views"';
const { page: face } = parseConfig(
  `[page]\nname = '${NAME}'\ncontact = "<a href=//x.test>desk</a>"\nlogo = "96.png"`,
  fileURLToPath(new URL('../../extension/icons', import.meta.url)),
);

test('at Safest, choosing a language loses no form, and the site never hears of it', async () => {
  const site = siteWithForm();
  const opened = await inFirefox({ level: 'safest' }, { site, rules: FORM_IS_OPEN, page: face });
  const { page, origin } = opened;
  await sendForm(page, origin);
  await page.locator('summary').click();
  await shows(page, persian.name);
  await page.evaluate('frames[0].document.querySelector("[lang=fa]").click()');
  await shows(page, persian['line.resend']);
  expect(await page.evaluate('frames[0].document.dir')).toBe('rtl');
  await capture(page, 'persian-form');
  await pressReload(page);
  await isInside(page);
  expect(site.forms.map(({ start }) => start.includes('my words'))).toEqual([true]);
  expect(opened.site.atSite.at(-1).headers.cookie).toBeUndefined();
});

test("with script, the words change while the work goes on, and the site's own stay text", async () => {
  let pay;
  const intercept = (gate) => (request, response) => {
    if (isPayment(request)) pay = () => gate(request, response);
    else gate(request, response);
  };
  const options = { site: siteWithForm(), rules: FORM_IS_OPEN, page: face, intercept };
  const { page, origin, site } = await inChromium({}, options);
  await sendForm(page, origin);
  await expect.poll(() => pay).toBeDefined();
  await page.getByText('Language').click();
  await page.getByRole('button', { name: persian.name }).click();
  await expect(page.getByRole('heading')).toHaveText(persian['form.title']);
  await expect(page).toHaveTitle(`${persian['form.title']} · ${NAME}`);
  await expect(page.locator('html')).toHaveAttribute('dir', 'rtl');
  await expect(page.locator('header')).toHaveText(NAME);
  await expect(page.locator('footer')).toContainText(`${persian['page.contact']} ${face.contact}`);
  await expect(page.locator('img')).toHaveJSProperty('naturalWidth', 96);
  pay();
  await page.getByRole('button', { name: persian['script.send'] }).click();
  await isInside(page);
  expect(site.issuances()).toBe(1);
});

test('the waiting frame shows all of its words in every language, at 200% zoom too', async () => {
  const options = { site: siteWithForm(), rules: FORM_IS_OPEN };
  const intercept = (gate) => (request, response) => isWait(request) || gate(request, response);
  const { page, origin } = await inChromium({}, { ...options, intercept });
  await switchScriptOff(page);
  await sendForm(page, origin);
  await shows(page, 'Scripts are off');
  const standings = [{ state: 'queued' }, { state: 'ready' }, { state: 'no-cookies' }];
  const documents = [...LANGUAGES.values()].flatMap((language) =>
    standings.map((it) => `${waitingFrame(language, it, 'resend').variantFor('').body}`),
  );
  const sizes = [];
  // A phone and a small window at 200%, then the widths at which the frame is lowest.
  for (const width of [160, 240, 320, 400, 480, 640]) {
    await page.setViewportSize({ width, height: 600 });
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(width);
    sizes.push(await page.locator('div iframe').first().boundingBox());
  }
  const tab = await page.context().newPage();
  const clipped = await tab.evaluate(
    ([documents, sizes]) =>
      sizes.flatMap(({ width, height }) => {
        const frame = Object.assign(document.createElement('iframe'), { width, height });
        const inner = document.body.appendChild(frame).contentDocument;
        return documents.flatMap((html) => {
          inner.write(html);
          inner.close();
          const { scrollHeight, scrollWidth, lang } = inner.documentElement;
          const fits = scrollHeight <= Math.ceil(height) && scrollWidth <= Math.ceil(width);
          return fits ? [] : [`${lang} needs ${scrollHeight} of ${height} at ${width}`];
        });
      }),
    [documents, sizes],
  );
  expect(clipped).toEqual([]);
});
