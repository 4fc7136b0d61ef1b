/** The gate's pages, as far as no browser is needed. */

import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { parseQuote } from '#sdk/wire/work.js';
import { ENGLISH, LANGUAGES, languageFor } from '#service/gate/pages/languages.js';
import { PAGE_ROUTE } from '#service/gate/pages/occasion.js';
import { packScript } from '#service/gate/pages/payload.js';
import { Resource } from '#service/gate/pages/resource.js';
import { parseConfig } from '#service/gate/settings/sources.js';
import { PLAIN_WAIT_ROUTE } from '#service/gate/waiting/names.js';
import { scratchFolder } from '../support/folder.js';
import { startGate } from '../support/gate.js';
import { ask, NAVIGATION } from '../support/http.js';
import { deadSite, startSite } from '../support/site.js';

const TYPED = { ...NAVIGATION, 'sec-fetch-site': 'none' };
const load = (gate, headers, method = 'GET') =>
  ask(gate, '/', { method, headers: { ...TYPED, ...headers } });

describe('catalogues', () => {
  const folder = new URL('../../gate/pages/words/', import.meta.url);
  const shapeOf = (words) =>
    Object.entries(words).map(([key, text]) => [key, text.match(/\{.*?\}/g)]);

  test.each(['ar', 'de', 'es', 'fa', 'fr', 'pt', 'ru', 'tr', 'uk', 'zh'])('%s is whole', (code) => {
    const words = JSON.parse(readFileSync(new URL(`${code}.json`, folder), 'utf8'));
    expect(Object.fromEntries(shapeOf(words))).toEqual(Object.fromEntries(shapeOf(ENGLISH.words)));
    expect(words.direction).toBe(code === 'ar' || code === 'fa' ? 'rtl' : 'ltr');
    const untranslated = Object.keys(words).filter((key) => words[key] === ENGLISH.words[key]);
    expect(untranslated.filter((key) => key !== 'direction')).toEqual([]);
  });

  test.each([
    [undefined, undefined, undefined, 'en'],
    ['pt-BR,pt;q=0.9,en;q=0.8', undefined, 'fa', 'pt'],
    ['nl, de;q=0.4, ZH-Hans;q=0.7, fr;q=0', undefined, undefined, 'zh'],
    ['nl, *;q=0.1, constructor', undefined, 'uk', 'uk'],
    ['en-US,en;q=0.5', undefined, 'fa', 'fa'],
    ['en-GB,en;q=0.5', undefined, 'fa', 'en'],
    ['de', 'a=1; postern-language=tr', 'fa', 'tr'],
    ['de', 'postern-language=../en', 'fa', 'de'],
  ])('with %s, %s and the default %s, a visitor gets %s', (accepted, cookie, given, code) => {
    expect(languageFor({ 'accept-language': accepted, cookie }, given).code).toBe(code);
  });
});

test('in every language the challenge is small, and its file within what a circuit may usually load', async () => {
  const gate = await startGate();
  const { usualUse } = gate.core.policy.limiters.assets.options;
  for (const code of LANGUAGES.keys()) {
    const headers = { 'accept-language': code, 'accept-encoding': 'gzip' };
    const { body } = await load(gate, headers, 'POST');
    const html = gunzipSync(body).toString();
    expect(html).toContain(`<html lang="${code}"`);
    expect(body.length, code).toBeLessThan(2400);
    const script = await ask(gate, /data-script="(.*?)"/.exec(html)[1], { headers });
    expect(script.body.length, code).toBeLessThan(usualUse);
  }
});

test("each challenge carries the quote of the moment, for that site's name", async () => {
  const gate = await startGate({ price: 7 });
  for (const [host, seconds] of [
    ['a.test', 0],
    ['b.test', 0],
    ['b.test', 1],
  ]) {
    gate.now += seconds;
    const { body } = await load(gate, { host, 'accept-encoding': 'gzip' });
    const quote = await ask(gate, '/.well-known/postern/work?pass', { headers: { host } });
    const carried = /<data value='(.*?)'/.exec(gunzipSync(body))[1];
    expect(parseQuote(carried)).toEqual(parseQuote(quote.text));
  }
});

test('any tail follows a compressed body', () => {
  const resource = new Resource(Buffer.from('start '.repeat(99)), {});
  for (const tail of ['', 'é', 'x'.repeat(40_000), '']) {
    const { body } = resource.variantFor('', tail);
    expect(`${body}`).toBe('start '.repeat(99) + tail);
    expect(gunzipSync(resource.variantFor('gzip', tail).body)).toEqual(body);
  }
});

test('every pair of bytes survives being packed with the script', () => {
  const pairs = Array.from({ length: 2 ** 16 }, (_, at) => String.fromCharCode(at >> 8, at & 255));
  const wasm = pairs.join('');
  const unpack = new Function(`return ${packScript('return POSTERN_PAYLOAD.wasm', { wasm })}`);
  expect(unpack() === wasm).toBe(true);
});

test('only a request from the site itself chooses a language', async () => {
  const gate = await startGate();
  const choose = async (sent) => {
    const headers = { accept: 'text/html', ...sent };
    const path = `${PAGE_ROUTE}?cause=flood&kind=page&language=fa`;
    return (await ask(gate, path, { headers })).headers['set-cookie'];
  };
  expect(await choose({ referer: `${gate.origin}/a` })).toEqual([
    expect.stringMatching(/^postern-language=fa;/),
  ]);
  expect(await choose({ 'sec-fetch-site': 'cross-site' })).toBeUndefined();
  expect(await choose({})).toBeUndefined();
});

describe('[page]', () => {
  const PNG = Buffer.from('\x89PNG\r\n\x1a\n', 'latin1');
  function read(lines, files = {}) {
    const folder = scratchFolder();
    for (const [name, bytes] of Object.entries(files)) writeFileSync(join(folder, name), bytes);
    return parseConfig(`[page]\n${lines}`, folder).page;
  }

  test('shows on every page as text, and reloads', async () => {
    const page = read(`name = '</title><i a="$&">'\ncontact = "<i>"\nlogo = "a"`, { a: PNG });
    const gate = await startGate({ page, site: await deadSite() });
    const pages = [
      await load(gate),
      await ask(gate, '/', { headers: { accept: 'text/html, text/*' } }),
    ];
    gate.core.policy.mode = 'open';
    pages.push(await load(gate));
    for (const { text } of pages) {
      expect(text).toContain('&#60;/title&#62;&#60;i a=&#34;$&#38;&#34;&#62;');
      expect(text).not.toMatch(/<i[ >]/);
    }
    const logo = await ask(gate, /<img src="(.*?)"/.exec(pages[0].text)[1]);
    expect([logo.headers['content-type'], logo.body]).toEqual(['image/png', PNG]);

    gate.core.reconfigure({ page: read('language = "pt-BR"') });
    expect((await load(gate)).text).toMatch(/lang="pt".*<header><\/header>/s);
  });

  test.each([
    ['logo = "none.png"', /line 2: logo .*none\.png cannot be read \(ENOENT\)/],
    ['logo = "a.svg"', /PNG, JPEG, GIF or WebP/],
    ['logo = "large"', /at most 32 KiB/],
    ['logo = "."', /must be a file/],
    ['language = "farsi"', /one of ar, de, en/],
    [`name = "${'x'.repeat(81)}"`, /at most 80 characters/],
    ['contact = "a\\u0007"', /no control characters/],
    ['nmae = "x"', /Did you mean "name"/],
    ['price = 1', /price must come before \[page\]/],
  ])('%s is refused', (line, message) => {
    const files = { 'a.svg': '<svg/>', large: Buffer.concat([PNG], 40_000) };
    expect(() => read(line, files)).toThrow(message);
  });
});

test('a form that met a closed port was not sent, and one on which the site hung up may have been', async () => {
  const hangingUp = await startSite((request) => request.socket.destroy());
  for (const [site, words] of [
    [await deadSite(), 'Your form was not sent.'],
    [hangingUp, 'Your form may have arrived.'],
  ]) {
    const gate = await startGate({ mode: 'open', site });
    const { status, text, headers } = await load(gate, {}, 'POST');
    expect([status, text]).toEqual([502, expect.stringContaining(words)]);
    expect(`${text} ${Object.keys(headers)}`).not.toMatch(/http-equiv|refresh/);
    expect((await ask(gate)).headers['content-type']).toMatch('text/plain');
  }
});

describe('a text browser', () => {
  const W3M = { accept: 'text/html, text/*;q=0.5, image/*' };

  test('gets in by asking for the page alone', async () => {
    const gate = await startGate();
    const again = (cookie = '') => ask(gate, '/', { headers: { ...W3M, cookie } });
    const [ticket] = (await again()).headers['set-cookie'];
    expect(ticket).toMatch('; Path=/;');
    gate.now += 8;
    const { pass, headers } = await again(ticket.split(';')[0]);
    expect(headers.refresh).toBe('1');
    expect((await again(pass)).status).toBe(200);
  });

  test.each([
    ['//other.test/"<', W3M, '/.//other.test/&#34;&#60;'],
    ['/\\other.test', W3M, '/./\\other.test'],
    ['http://other.test/', W3M, undefined],
    ['/a', NAVIGATION, undefined],
  ])('is led back to %s only within the site', async (to, headers, href) => {
    const gate = await startGate({ mode: 'auto' });
    const query = new URLSearchParams({ cause: 'flood', kind: 'page', to });
    const { text } = await ask(gate, `${PLAIN_WAIT_ROUTE}?${query}`, { headers });
    expect(/href="([^"]*)">Open the page/.exec(text)?.[1]).toBe(href);
  });
});
