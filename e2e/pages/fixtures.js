// What the specs of the gate's pages share.

import { createServer } from 'node:http';
import { expect } from '@playwright/test';
import { WAIT_ROUTE } from '../../dist/service-node/gate/waiting/names.js';

const FORM = `<form method="post" action="/sent" enctype="multipart/form-data">
<input name="text" value="my words"><input type="file" name="file"><button>Go</button></form>`;
const LONG =
  '<div style="height: 4000px"></div><p id="place">Here</p><div style="height: 900px"></div>';

/** Has a form at /form, and a long page elsewhere. `forms` gets the length and start of each that is sent. */
export function siteWithForm(headers = {}) {
  const site = createServer(async (request, response) => {
    if (request.method === 'POST') {
      const form = { bytes: 0, start: '' };
      for await (const chunk of request) {
        form.bytes += chunk.length;
        if (form.start.length < 1000) form.start += chunk.subarray(0, 1000);
      }
      site.forms.push(form);
      await site.beforeAnswer?.();
    }
    const body = request.url === '/form' ? FORM : `<h2>Site</h2>${LONG}`;
    response.writeHead(200, { 'content-type': 'text/html', ...headers });
    response.end(`<!doctype html><link rel="icon" href="data:,">${body}`);
  });
  return Object.assign(site, { forms: [] });
}

/** So that the form opens, and only sending it is challenged. */
export const FORM_IS_OPEN = [{ path: '/form', token: 'exempt' }];

export async function sendForm(page, origin) {
  await page.goto(`${origin}/form`);
  await page.getByRole('button', { name: 'Go' }).click({ noWaitAfter: true });
}

export const isWait = ({ url }) => url.startsWith(WAIT_ROUTE);

/** The text of the page and of the frames that can be seen in it, as one line. */
const VISIBLE_TEXT = `(function read({ body, defaultView }) {
  const frames = [...body.querySelectorAll('iframe')].filter((it) => it.checkVisibility({ visibilityProperty: true }));
  return body.innerText + frames.map((it) => (it.contentDocument?.body ? read(it.contentDocument) : '')).join(' ');
})(document).replace(/\\s+/g, ' ')`;

export const visibleText = (page) => page.evaluate(VISIBLE_TEXT).catch(() => '');
export const shows = (page, text) =>
  expect.poll(() => visibleText(page), { intervals: [200] }).toMatch(text);
export const isInside = (page) => shows(page, /^Site /);

/** For Chromium. */
export async function switchScriptOff(page) {
  const session = await page.context().newCDPSession(page);
  await session.send('Emulation.setScriptExecutionDisabled', { value: true });
}

/** Makes every deadline and pause in the pages ten times as short. */
export function hurry(context) {
  return context.addInitScript(() => {
    const [later, deadline] = [setTimeout, AbortSignal.timeout];
    self.setTimeout = (run, ms) => later(run, ms < 100_000 ? ms / 10 : ms);
    AbortSignal.timeout = (ms) => deadline.call(AbortSignal, ms / 10);
  });
}
