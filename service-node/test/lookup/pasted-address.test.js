import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { Postern } from '#sdk/index.js';
import { parseHttpUrl } from '#sdk/net/address.js';
import { parseDirectory } from '#sdk/net/directory-url.js';
import { faultInOnionHost } from '#sdk/onion/host-fault.js';
import { loadOnion, parseAddress } from '#sdk/onion/module.js';
import { httpUrl, onionAddress } from '#service/common/values.js';
import { startSocks } from '../../../sdk-ts/test/support/socks.js';

const onion = await loadOnion();
const LABEL = 'mdbaf2pazpqrnza7tzovn4y72ryp2bhsha44phllsacqop4manrsckyd';
const ADDRESS = `${LABEL}.onion`;
const OTHER = `${'a'.repeat(56)}.onion`;
const withAddress = (pattern) => pattern.replaceAll('NAME', LABEL);
const inserted = (text) => `${LABEL.slice(0, 20)}${text}${LABEL.slice(20)}.onion`;

test.each([
  'NAME',
  'www.NAME',
  'NAME.onion.',
  '\ufeff"NAME.onion"',
  '`http://NAME.onion/`',
  '```\nNAME.onion\n```',
  '(NAME.onion),',
  'NAME.onion).',
  '“NAME.onion”',
  '« NAME.onion »',
  '**NAME.onion**',
  '[the site](http://NAME.onion/a)',
  '[NAME.onion](http://NAME.onion)',
  '<http://NAME.onion:8080>',
  'http:/NAME.onion',
  'http//NAME.onion',
  'hxxp://NAME[.]onion',
  'NAME。ｏｎｉｏｎ',
  'NAME\n.onion',
  'git+ssh://git@NAME.onion/repo.git',
  'https://user:password@www.NAME.onion:443/a b?c=http://example.org#d',
  `HTTP://${ADDRESS.toUpperCase()}`,
  inserted('\r\n  '),
  inserted('-\n'),
  inserted('=\r\n'),
  inserted('\\\n'),
  `> > ${inserted('\n> > ')}`,
  LABEL.match(/.{4}/g).join(' '),
  inserted('\u200b\u00ad'),
  `${LABEL.match(/.{4}/g).join(' ')}.onion`,
])('%j is taken for the address', (pattern) => {
  expect(parseAddress(onion, withAddress(pattern))).toBe(ADDRESS);
  expect(onionAddress(withAddress(pattern))).toBe(ADDRESS);
});

test.each([
  [' ', /no address was given/],
  ['news', /not an onion address/],
  ['www.onion.com', /not an onion address/],
  ['some other words', /not an onion address/],
  ['https://examplenews.securedrop.tor.onion/', /SecureDrop onion name/],
  ['abcdefghijklmnop.securedrop.tor.onion', /SecureDrop onion name/],
  ['`http://abcdefghij234567.onion/`', /v2 onion address/],
  ['https://NAME.onion.ly/a', /ends in \.onion\.ly, so it is a gateway/],
  ['NAME.tor2web.org', /gateway/],
  ['NAME.onoin', /ends in "\.onoin"/],
  ['NAMEonion', /dot before onion is missing/],
  ['NAME,onion', /dot before onion is missing/],
  ['NAME..onion', /two dots/],
  ['NAME.onion.onion', /\.onion twice/],
  ['NAME.www.onion', /"\.www" stands between/],
  [`${'a'.repeat(52)}.b32.i2p`, /I2P/],
  ['http://NAME.onion@example.org/', /only a user name/],
  ['https://example.org/?to=NAME.onion', /link to another site/],
  ['http%3A%2F%2FNAME.onion', /percent-encoded/],
  [`[NAME.onion](http://${OTHER})`, /shows one onion address, and leads elsewhere/],
  [`NAME.onion ${OTHER}`, /2 onion addresses/],
  [`NAME.onion,${OTHER}`, /2 onion addresses/],
  ['Onion-Location: http://NAME.onion', /other words/],
  ['url=NAME.onion', /other text/],
  [`${LABEL.slice(0, 8)}…${LABEL.slice(-6)}.onion`, /shortened/],
  [`http://${LABEL.slice(0, 30)}...`, /shortened/],
  [inserted('.'), /a dot has got into/],
  [inserted('-'), /character 21 .* "-"/],
  [ADDRESS.replace('o', '0'), /character 19 .* "0", perhaps for o/],
  [ADDRESS.replace('a', '\u0430'), /character 4 .* U\+0430 of another alphabet/],
  [ADDRESS.slice(1), /55 characters .* missing/],
  ['NAMEa.onion', /57 characters .* too long/],
  [ADDRESS.replace('m', 'n'), /checksum/],
  ['a'.repeat(20_000), /far too long/],
])('%j is refused with %s', (pattern, cause) => {
  const error = { code: 'invalid-address', message: expect.stringMatching(cause) };
  expect(() => parseAddress(onion, withAddress(pattern))).toThrow(expect.objectContaining(error));
});

const refusalOf = (pattern) => {
  try {
    return parseAddress(onion, withAddress(pattern));
  } catch (error) {
    return error.message;
  }
};

test.each([
  '&quot;NAME.onion&quot;',
  'NAME.onionNAME.onion',
  'http://NAME.onionhttp://NAME.onion',
  '<http://NAME.onion|NAME.onion>',
  '[[http://NAME.onion|Site]]',
  'NAME%2Eonion',
  'NAME(.)onion',
  'NAME dot onion',
  '/onion3/NAME:80',
  'keys.d/NAME.onion',
  "NAME.onion's",
])('%j is said to hold the address, which is shown', (pattern) => {
  expect(refusalOf(pattern)).toMatch(/^that has an onion address in it, among other \w+: give /);
  expect(refusalOf(pattern)).toContain(`give ${ADDRESS} alone`);
});

test.each([
  'example.onion',
  'news.securedrop.onion',
  'my-site.onion',
  'tor.onion',
  'xn--bcher-kva.onion',
  'averylongnamethatsomebodymadeupforanexample.onion',
  'My Very Private Onion Site Of Wonderful Things And More Stuff',
  'My Very Private Onion Site Of Wonderful Things And More Stuff Today',
  'internationalize',
  'internationalize...',
  'a%3Ab',
  LABEL.slice(0, 52),
  '0123456789abcdef'.repeat(4),
])('no cause is made up for %j', (pattern) => {
  expect(refusalOf(pattern)).toMatch(/^that is not an onion address(: one has 56 [^:]+)?$/);
});

test.each([
  ['NAME.onion.txt', /^the address ends in "\.onion\.txt", not in \.onion$/],
  [`www.${ADDRESS.slice(3)}`, /53 characters .* missing/],
  [inserted('a'), /57 characters .* too long$/],
  [LABEL.replace('o', '0'), /character 19 .* "0"/],
  [`NAME|${'b'.repeat(54)}ad`, /2 onion addresses/],
])('%j is not taken for a fault that it resembles', (pattern, cause) => {
  expect(refusalOf(pattern)).toMatch(cause);
});

test('any text gives the address that is in it, or a refusal that is safe to print', () => {
  const pieces = [LABEL, '.onion', 'http://', 'x', ...'.:/@[]()` \n\x1b\u202e%0'];
  const text = fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((it) => it.join(''));
  const property = fc.property(text, (pasted) => {
    let outcome;
    try {
      outcome = parseAddress(onion, pasted);
    } catch (error) {
      outcome = error.cause.name === 'PosternError' && error.message;
    }
    expect(outcome).toMatch(/^[ -~]+$/);
    if (/^\w{56}\.onion$/.test(outcome)) expect(outcome).toBe(ADDRESS);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});

test.each([
  ['`http://NAME.onion/a`.', '/a'],
  ['[site](http://NAME.onion/a)', '/a'],
  ['http://NAME.onion/wiki/Tor_(network)', '/wiki/Tor_(network)'],
  ['http://NAME.onion/a,', '/a,'],
  ['(NAME.onion', '/'],
  ['NAME.onion`,', '/'],
  ['NAME/a', '/a'],
])('the URL %j loses only what cannot be part of it', (pattern, path) => {
  expect(parseHttpUrl(withAddress(pattern)).href).toBe(`http://${ADDRESS}${path}`);
});

test('a URL that would take a spoilt onion name to DNS is refused, with the cause', () => {
  expect(() => httpUrl(`${LABEL},onion/a`)).toThrow('dot before onion is missing');
  expect(() => httpUrl(`${ADDRESS} ${OTHER}`)).toThrow('2 onion addresses');
  expect(() => httpUrl(`ftp://${ADDRESS}`)).toThrow('an http or https URL');
  expect(parseHttpUrl('[::1]').href).toBe('http://[::1]/');
  expect(parseDirectory(`<http://${ADDRESS}/#ring=${'ab'.repeat(32)}>`).kind).toBe('ring');
});

test("a directory's address may give the size of its table, once and as a table has it", () => {
  const parse = (fragment) => parseDirectory(`http://${ADDRESS}/#${fragment}`);
  const hidden = 'ab'.repeat(32);
  expect(parse('rows=6144')).toMatchObject({ kind: 'lattice', rows: 6144 });
  expect(parse(`hidden=${hidden}&rows=24576`)).toMatchObject({ hidden, rows: 24_576 });
  for (const wrong of ['rows=', 'rows=6145', 'rows=6,144', 'rows=6144&rows=6144']) {
    expect(() => parse(wrong)).toThrow('one of 3072, 6144, 12288, 24576');
  }
  expect(() => parse(`ring=${hidden}&rows=6144`)).toThrow('only these go together');
});

test('when tor refuses a name that is wrong, the error says what is wrong with it', async () => {
  const proxy = await startSocks();
  onTestFinished(proxy.close);
  const visit = (host) =>
    new Postern({ origin: `http://${host}`, socks: proxy.address }).fetch('/');
  await expect(visit(ADDRESS.replace('m', 'n'))).rejects.toThrow('checksum');
  await expect(visit('news.securedrop.tor.onion')).rejects.toThrow('SecureDrop');
  expect([`www.${ADDRESS}`, 'example.org'].map(faultInOnionHost)).toEqual([undefined, undefined]);
});
