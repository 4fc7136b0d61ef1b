/** Another onion site, whose only page links to wherever a test wants to go. */

import type { Page } from '@playwright/test';
import { until } from './firefox-ui.js';
import { type Listening, listenOnLoopback, ONION } from './servers.js';

/** Lead it to `startForeignSite` in `startFakeOnion`. */
export const FOREIGN_ONION = ONION.replace('postern', 'foreign');

/** Firefox ascribes a tab's loads to the visitor for five seconds after a click. This makes it under one. */
export const BRIEF_ACTIVATION = { 'dom.user_activation.transient.timeout': 800 };

export type LinkKind = 'same-tab' | 'new-tab' | 'middle-click';

export function startForeignSite(): Promise<Listening> {
  return listenOnLoopback(({ url = '' }, response) => {
    const to = new URL(url, 'http://host').searchParams.get('to') ?? '';
    const href = to.replaceAll('&', '&amp;').replaceAll('"', '&quot;');
    response.writeHead(200, { 'content-type': 'text/html; charset=utf-8' }).end(
      `<!doctype html><link rel="icon" href="data:,">
      <p><a id="plain" href="${href}">Here</a> <p><a id="blank" href="${href}" target="_blank">There</a>`,
    );
  });
}

/**
 * Shows the foreign site in `page`, and clicks its link to `url`. Resolves to the tab that the link
 * opens in, which may still be loading. After a middle click that tab is not in front.
 */
export async function followForeignLink(page: Page, url: string, kind: LinkKind): Promise<Page> {
  await page.bringToFront();
  // Playwright loses track of a navigation that begins while the last page is still loading.
  await until('the last page has loaded', () =>
    page.evaluate('document.readyState === "complete"').catch(() => false),
  );
  await page.goto(`http://${FOREIGN_ONION}/?${new URLSearchParams({ to: url })}`);
  const [tab] = await Promise.all([
    kind === 'same-tab' ? page : page.context().waitForEvent('page'),
    page.locator(kind === 'new-tab' ? '#blank' : '#plain').click({
      button: kind === 'middle-click' ? 'middle' : 'left',
      force: true,
      noWaitAfter: true,
    }),
  ]);
  return tab;
}
