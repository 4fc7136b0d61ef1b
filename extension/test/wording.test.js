import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { stockByKind } from '#extension/background/token-stock.js';
import {
  describeExpiry,
  describeFailure,
  describeKeys,
  statusOf,
} from '#extension/popup/wording.js';
import { pickLanguage } from '#extension/ui/language.js';
import { explain } from '#extension/ui/mistakes.js';
import { phrase } from '#extension/ui/phrase.js';
import { Translator } from '#extension/ui/translator.js';
import { loadOnion, parseAddress } from '#sdk/onion/module.js';

const read = (path) => readFileSync(new URL(path, import.meta.url), 'utf8');
const languages = JSON.parse(read('../ui/languages.json'));
const speaking = (tag) =>
  new Translator(
    pickLanguage(languages, [tag]),
    JSON.parse(read(`../_locales/${tag}/messages.json`)),
  );
const english = speaking('en');

describe('the translator', () => {
  test.each([
    ['en', 1, '1 member token'],
    ['en', 21, '21 member tokens'],
    ['ru', 21, '21 токен участника'],
    ['ru', 3, '3 токена участника'],
    ['ru', 11, '11 токенов участника'],
    ['ar', 2, 'رمزا عضوية'],
    ['fa', 1, '۱ توکن عضویت'],
  ])('counts in %s: %i', (tag, count, words) => {
    expect(speaking(tag).text(phrase('memberTokens', { count }))).toBe(words);
  });

  test('puts a span in the case that its sentence needs', () => {
    const expiry = phrase('firstExpiry', { when: { secondsFromNow: 21 * 60 } });
    expect(speaking('ru').text(expiry)).toBe('Срок первого истечёт через 21 минуту.');
  });

  test('isolates a stranger’s text, and finds no placeholder in it', () => {
    const parts = speaking('fa').parts(
      phrase('outcomeFailed', { detail: { english: '{detail}' } }),
    );
    expect(parts.filter((part) => part.isolated)).toEqual([{ isolated: '{detail}', lang: 'en' }]);
  });

  test('gives a time in UTC, and bears one that no Date holds', () => {
    const at = (unixTime) => english.text(phrase('time', { time: { unixTime } }));
    expect(at(86_400)).toMatch(/^Jan 2, 1970.* 00:00 UTC$/);
    expect(at(1e15)).toBe('1000000000000000');
  });

  test.each([
    [['fa', 'en-US'], 'fa'],
    [[undefined, 'pt-PT'], 'pt-BR'],
    [['tlh', 'de-AT'], 'de'],
    [[undefined, 'ja'], 'en'],
  ])('for the choice and the browser %j it is %s', (wanted, tag) => {
    expect(pickLanguage(languages, wanted).tag).toBe(tag);
  });
});

describe('the popup', () => {
  test('calls keys unchecked only to someone who has a directory', () => {
    const heading = (keys, hasDirectories) => describeKeys({ keys, hasDirectories })[0];
    expect(heading('unchecked', true)).toBe('keysUnchecked');
    expect(heading('unchecked', false)).toBe('keysOptional');
    expect(heading('contradicted', false)).toBe('keysContradicted');
  });

  test('warns of contradicted keys outside Advanced, even after Try again', () => {
    expect(describeFailure({ keys: 'contradicted' })).toEqual([phrase('failureKeyContradicted')]);
  });

  test('does not blame stocking up when a link’s page cost too much', () => {
    const view = { state: 'page-refused', stopped: false, failure: { code: 'too-expensive' } };
    expect(describeFailure(view)).toEqual([phrase('failureTooExpensive')]);
  });

  test('says that you are in when a new tab opens on a pass', () => {
    const view = { state: 'no-gate', allowed: true };
    expect([statusOf(view, true).headline, statusOf(view, false).headline]).toEqual([
      'inside',
      'noGate',
    ]);
  });

  test('gives each kind of token its own expiry', () => {
    const held = (keyClass, count, hours) => ({
      keyClass,
      count,
      notAfter: Date.now() / 1000 + hours * 3600,
    });
    const stock = stockByKind([held('work', 4, 30), held('member', 9, 240), held('work', 3, 6)]);
    expect(
      [stock.work, stock.member].map((it) => [it.count, english.text(describeExpiry(it))]),
    ).toEqual([
      [7, 'The first expires in 6 hours.'],
      [9, 'They expire in 10 days.'],
    ]);
  });

  test('has words of its own for every failure', () => {
    const codesOf = (path, type) =>
      new RegExp(`type ${type} =[^;]*`).exec(read(path))[0].match(/(?<=')[\w-]+(?=')/g);
    const codes = [
      ...codesOf('../../sdk-ts/errors.ts', 'ErrorCode'),
      ...codesOf('../messages.ts', 'FailureCode'),
    ];
    const isInternal = (code) =>
      describeFailure({ failure: { code }, stopped: true })[0].key === 'failureInternal';
    const neverForASite = [
      'invalid-argument',
      'needs-proxy',
      'invalid-address',
      'needs-webassembly',
      'directory-refused',
      'attestation-failed',
    ];
    expect(codes.filter(isInternal)).toEqual([...neverForASite, 'internal']);
  });
});

test.each([
  ['abcdefghijklmnop.onion', ['addressOld']],
  [`${'a'.repeat(55)}d.onion`, ['addressTypo']],
  ['example.org', ['addressNotOnion']],
  ['example.i2p', ['addressNotOnion', 'technicalDetail']],
])('the mistake in %s has a message that can be translated', async (typed, keys) => {
  const error = await loadOnion()
    .then((onion) => parseAddress(onion, typed))
    .catch((thrown) => thrown);
  expect(explain(error).map(({ key }) => key)).toEqual(keys);
});
