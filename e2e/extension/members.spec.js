import { expect, test } from '@playwright/test';
import { PASSWORD } from '#service/demo/site/pages.js';
import {
  clickToolbarButton,
  closePopup,
  unusableControls,
} from '../../dist/e2e/support/extension.js';
import {
  arrival,
  NO_FAVICON,
  ORIGIN,
  pageSays,
  popupSays,
  stockUp,
  useExtension,
  visitor,
} from './fixtures.js';

useExtension();

test('a reader who logs in gets member tokens, which open the member lane after logout', async () => {
  const { site, page } = await visitor({ mode: 'auto' }, { prefs: NO_FAVICON });
  const { policy, issuer } = site.gate;
  const claims = () => site.atGate.filter(({ headers }) => headers['postern-grant']);
  const popupShows = async (words) => {
    const popup = await clickToolbarButton(page);
    await popupSays(popup, words);
    expect(await unusableControls(popup)).toEqual([]);
    await popup.screenshot(test.info().outputPath('popup.png'));
    await closePopup(page);
  };

  await page.goto(`${ORIGIN}/login`);
  await page.evaluate(`{
    const form = document.querySelector('form.panel');
    [form.elements.name.value, form.elements.password.value] = ['Ada', '${PASSWORD}'];
    form.submit();
  }`);
  await pageSays(page, 'You are logged in');
  await stockUp(page);
  // Three responses have had a grant, but the site was not allowed then.
  expect(claims()).toEqual([]);

  await page.goto(`${ORIGIN}/letters`);
  await popupShows(/10 member tokens\s+They expire in .*\s+8 tokens from work/);
  const issuances = site.issuances();

  // While they are logged in, the gate knows them without a token.
  await page.goto(`${ORIGIN}/logout`);
  await page.evaluate(`document.querySelector('form[action="/logout"]').submit()`);
  await pageSays(page, 'Any name will do');
  policy.mode = 'siege';
  const { tokens } = policy.limiters;
  tokens.enter = (claim) => claim.turnAway();
  await page.goto(`${ORIGIN}/upload`);
  await pageSays(page, 'This site is full at the moment');
  delete tokens.enter;

  await page.goto(ORIGIN);
  await arrival(page);
  await popupShows(/You are in[\s\S]*9 member tokens[\s\S]*8 tokens from work/);
  expect([...issuer.redeemer.spent]).toEqual([['member', 1]]);
  expect(policy.lanes.counts.member.admitted).toBeGreaterThan(0);
  expect(policy.lanes.counts.work.admitted).toBe(0);
  expect(site.issuances()).toBe(issuances);
  expect(claims().map(({ headers }) => [headers.cookie, headers.origin])).toEqual([
    [undefined, undefined],
  ]);
});
