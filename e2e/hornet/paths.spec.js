// Seven relays, used from the command and from the extension.

import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, test } from '@playwright/test';
import { ROUTES } from '#sdk/wire/names.js';
import { PACKET_BYTES, PACKET_KINDS } from '#sdk/wire/relay.js';
import { sampleDescriptor, sampleIdentity } from '#service/demo/sample-descriptors.js';
import {
  allowByClick,
  clickToolbarButton,
  closePopup,
  launchWithExtension,
  lookupPage,
  openOptions,
  unusableControls,
} from '../../dist/e2e/support/extension.js';
import { inBrowserUi } from '../../dist/e2e/support/firefox-ui.js';
import { startGuardedSite } from '../../dist/e2e/support/guarded-site.js';
import { skipWithout } from '../../dist/e2e/support/programs.js';
import { ask } from '../../service-node/test/support/http.js';
import { arrival, NO_FAVICON } from '../extension/fixtures.js';
import { eventually, startMesh } from './mesh.js';
import { recordingProxy } from './recording-proxy.js';

test.describe.configure({ mode: 'serial' });

const CASES = [
  [3, 0],
  [7, 0],
  [3, 0.05],
  [7, 0.05],
];
const undo = [];
const keep = (step) => undo.unshift(step);
let mesh;
let hidden;

test.beforeAll(async () => {
  mesh = await startMesh(7, keep);
  hidden = await mesh.startHidden();
});
test.afterAll(async () => {
  for (const step of undo.splice(0)) await step();
});

const titleOf = (hops, loss) => `over ${hops} hops, with ${100 * loss}% lost on each link`;
const ofKind = (kind, packets) => packets.filter(({ bytes }) => bytes[0] === kind);

/** Only a relay's requests come with no browser's or Node's name on them. */
const issuancesAt = ({ atGate }) =>
  atGate
    .splice(0)
    .filter(({ url }) => url === ROUTES.issue)
    .map(({ headers }) => ('user-agent' in headers ? 'direct' : 'relayed'));

/** Runs `use`, and checks in the relays' own output that it went as far, and lost as much, as was meant. */
async function across(hops, loss, use) {
  await mesh.lose(loss);
  await mesh.takeTaps();
  await use();
  const taps = await mesh.takeTaps();
  const packets = taps.flat();
  expect(new Set(packets.map(({ bytes }) => bytes.length))).toEqual(new Set([PACKET_BYTES]));
  const senders = taps.filter((tap) => tap.length > 0);
  expect(senders.length).toBeGreaterThanOrEqual(hops);
  const lost = packets.filter(({ isLost }) => isLost).length;
  expect(lost > 0).toBe(loss > 0);
  return taps;
}

test.describe('the command', () => {
  const lookUp = async (hops, { url, record }) =>
    (await mesh.command(hops, 'lookup', record.address, '--directory', url, '--raw')).stdout;

  for (const [hops, loss] of CASES) {
    test(`looks up and earns tokens ${titleOf(hops, loss)}`, async () => {
      const { directory, site, tor } = mesh;
      tor.requests.length = 0;
      const taps = await across(hops, loss, async () => {
        expect(await lookUp(hops, directory)).toBe(directory.record.text);
        const { stdout } = await mesh.command(hops, 'tokens', site.url, '--count', '4');
        const tokens = stdout.trim().split('\n');
        expect(tokens).toHaveLength(4);
        const headers = { host: site.host, 'postern-token': tokens[0] };
        expect((await ask(site, ROUTES.pass, { method: 'POST', headers })).status).toBe(204);
      });
      expect(issuancesAt(site)).toEqual(['relayed']);
      const asked = tor.requests.map(({ host }) => host);
      expect(asked.filter((host) => host === site.host || host === directory.host)).toEqual([]);
      // The entry starts each set-up on its way: at least one for the lookup, and one for the tokens.
      expect(ofKind(PACKET_KINDS.setupOut, taps[0]).length).toBeGreaterThanOrEqual(2);
    });
  }

  test('no two relays send the same eight bytes, past the common header', async () => {
    const taps = await across(7, 0, () => lookUp(7, mesh.directory));
    const senders = new Map();
    const shared = [];
    for (const [relay, tap] of taps.entries()) {
      for (const { bytes } of tap) {
        for (let at = 4; at + 8 <= bytes.length; at++) {
          const run = bytes.readBigUInt64BE(at);
          if ((senders.get(run) ?? relay) !== relay) shared.push({ relay, at });
          senders.set(run, relay);
        }
      }
    }
    expect(senders.size).toBeGreaterThan(1_000_000);
    expect(shared).toEqual([]);
  });

  test('publishes to a hidden directory by rendezvous, and finds it there despite losses', async () => {
    const added = { url: hidden.url, record: sampleDescriptor() };
    const file = join(mesh.folder, 'descriptor');
    await writeFile(file, added.record.text);
    await across(3, 0, () => mesh.command(3, 'publish', file, '--directory', hidden.url));
    await across(7, 0.05, async () => expect(await lookUp(7, hidden)).toBe(hidden.record.text));
    await mesh.lose(0);
    await eventually(() => lookUp(3, added).catch(String)).toBe(added.record.text);
  });

  test('fetch and pass earn their token through the relays, and visit directly', async () => {
    const { site } = mesh;
    expect((await mesh.command(3, 'fetch', site.url)).stdout).toContain("Postern's sample site");
    expect((await mesh.command(3, 'pass', site.url)).stdout).toMatch(/^Cookie: postern=/);
    expect(issuancesAt(site)).toEqual(['relayed', 'relayed']);
  });
});

test.describe('the extension', () => {
  skipWithout(test, 'firefox-esr');
  let page;
  let options;
  let form;
  let entry;

  const enter = (document, field, value, button) =>
    document.evaluate(`document.querySelector('${field}').value = ${JSON.stringify(value)},
      document.querySelector('${button}').click()`);

  async function choose(field, value, button, outcome = /Saved/) {
    await options.evaluate(`document.querySelector('#outcome').textContent = ''`);
    await enter(options, field, value, button);
    await eventually(() => options.text()).toMatch(outcome);
  }

  /** Starts from nothing, so that no stored token or pass can stand in for an issuance. */
  async function startAfresh(via) {
    await page.goto('about:blank');
    await choose('#via', '', '#forget-all', /forgotten/);
    await choose('#via', via, '#save-relays');
  }

  async function lookUp({ url, record }, outcome = /Has a record/) {
    await choose('#directories', url, '#save-directories');
    await enter(form, '#address', record.address, '#look-up');
    await eventually(() => form.text()).toMatch(outcome);
    await choose('#directories', '', '#save-directories');
  }

  /** Without the pass of an earlier visit. */
  async function visit({ host }) {
    await page.bringToFront();
    await inBrowserUi(
      page,
      `for (const privateBrowsingId of [0, 1]) {
      Services.cookies.removeCookiesWithOriginAttributes(JSON.stringify({ privateBrowsingId }), '${host}');
    }`,
    );
    await page.goto(`http://${host}/`);
    return allowByClick(page);
  }

  test.beforeAll(async () => {
    entry = await recordingProxy(mesh.entry.port);
    keep(entry.close);
    mesh.ports[mesh.entry.host] = entry.port;
    const launch = { level: 'safest', socksPort: mesh.tor.socksPort, prefs: NO_FAVICON };
    const browser = await launchWithExtension(launch);
    keep(browser.close);
    page = browser.page;
    options = await openOptions(page);
    await options.click('#advanced > summary');
    const popup = await clickToolbarButton(page);
    await popup.click('#advanced > summary');
    await popup.click('#open-lookup');
    form = await lookupPage(page);
    await form.evaluate(`document.querySelector('#advanced').open = true`);
  });

  test('has relays off until they are chosen, and takes only a sound address', async () => {
    expect(await options.evaluate(`document.querySelector('#via').value`)).toBe('');
    await lookUp(hidden, /hidden directory can be reached only via relays/);
    await choose('#via', mesh.entry.url, '#save-relays', /not changed\. .*#relays=KEY/);
    await choose('#via', `${mesh.via(3)}&or=example.org`, '#save-relays', /at an onion address/);
    await choose('#via', mesh.via(3), '#save-relays');
    expect(await unusableControls(options)).toEqual([]);
    await options.screenshot(test.info().outputPath('options.png'));
  });

  for (const [hops, loss] of CASES) {
    test(`looks up and earns a token ${titleOf(hops, loss)}`, async () => {
      await startAfresh(mesh.via(hops));
      issuancesAt(mesh.site);
      await across(hops, loss, async () => {
        await lookUp(mesh.directory);
        await visit(mesh.site);
        await arrival(page);
        await closePopup(page);
      });
      expect(new Set(issuancesAt(mesh.site))).toEqual(new Set(['relayed']));
    });
  }

  test('finds a record at a hidden directory, despite losses', async () => {
    await startAfresh(mesh.via(3));
    await across(3, 0.05, () => lookUp(hidden));
    await form.screenshot(test.info().outputPath('lookup.png'));
    await mesh.lose(0);
  });

  test('never shows the entry its own origin, or a cookie that the entry has set', () => {
    const handshakes = entry.heads.filter(
      (head) => /firefox/i.test(head) && /websocket/i.test(head),
    );
    expect(handshakes.length).toBeGreaterThan(CASES.length);
    expect(entry.heads.filter((head) => /^(cookie|origin):|moz-extension/im.test(head))).toEqual(
      [],
    );
  });

  test('asks a site with no relay directly, but no such directory', async () => {
    const other = await startGuardedSite({ price: 1 });
    keep(other.close);
    const host = sampleIdentity().address;
    mesh.ports[host] = other.port;
    await startAfresh(mesh.via(3));
    await lookUp({ ...mesh.directory, url: host }, /no relay in the list delivers to/);
    expect(other.atGate).toEqual([]);
    await visit({ host });
    await arrival(page);
    expect(new Set(issuancesAt(other))).toEqual(new Set(['direct']));
  });

  test('asks no site for tokens while it cannot get the list of relays', async () => {
    await startAfresh(mesh.via(3).replace(mesh.entry.host, sampleIdentity().address));
    issuancesAt(mesh.site);
    const popup = await visit(mesh.site);
    await eventually(() => popup.text()).toMatch(/relays in your options cannot be used/);
    await popup.screenshot(test.info().outputPath('popup.png'));
    expect(mesh.site.atGate.filter(({ url }) => url === ROUTES.work)).toEqual([]);
  });
});
