import { expect, onTestFinished, test } from 'vitest';
import { runMirror } from '#service/directory/mirror.js';
import { parseAddressList } from '#service/directory/reservations.js';
import { TorControl } from '#service/tor/control.js';
import { cookieFileIn, readCookie } from '#service/tor/credentials.js';
import { fetchDescriptor } from '#service/tor/fetch-descriptor.js';
import { onion, sample, startDirectory } from '../support/directory.js';
import { until } from '../support/http.js';
import { scriptedTor } from '../tor/scripted-tor.js';

const nameOf = ({ address }) => address.replace('.onion', '');
const content = (name, text) =>
  `650+HS_DESC_CONTENT ${name} key $relay\r\n${text.replaceAll('\n', '\r\n')}\r\n.\r\n650 OK\r\n`;

/** Its first relay always fails. `tor.texts` holds what the second has, by name. */
async function torWith(texts) {
  const tor = await scriptedTor((line, socket) => {
    tor.socket = socket;
    const [keyword, name] = line.split(' ');
    if (keyword === 'PROTOCOLINFO') {
      socket.write(`250-AUTH METHODS=COOKIE,SAFECOOKIE COOKIEFILE="${tor.options.cookieFile}"\r\n`);
    }
    socket.write('250 OK\r\n');
    if (keyword !== 'HSFETCH') return;
    const event = (action) => `650 HS_DESC ${action} ${name} NO_AUTH $relay\r\n`;
    socket.write(event('REQUESTED'));
    if (texts[name] === 'stalled') return;
    socket.write(event('FAILED') + content(name, ''));
    if (texts[name] === 'no more relays') return;
    const failure = `650 HS_DESC FAILED ${name} NO_AUTH UNKNOWN REASON=QUERY_NO_HSDIR\r\n`;
    socket.write(texts[name] ? event('REQUESTED') + content(name, texts[name].trim()) : failure);
  });
  return Object.assign(tor, { texts });
}

test('the mirror keeps listed addresses fresh, through a restart of tor', async () => {
  const [steady, late, forged] = [sample(), sample(), sample()];
  const addresses = [steady, late, forged].map(({ address }) => address);
  const directory = await startDirectory({ capacity: 9, listed: addresses });
  const tor = await torWith({
    [nameOf(steady)]: steady.text,
    [nameOf(forged)]: forged.text.replace('counter 1', 'counter 2'),
  });
  const log = [];
  const stop = new AbortController();
  const options = { addresses, torControl: tor.options.address, refreshMs: 100, retryMs: 20 };
  const running = runMirror(
    { ...options, directory: directory.core, log: (line) => log.push(line) },
    stop.signal,
  );
  onTestFinished(() => stop.abort());
  const mirrored = (it) => until(async () => (await directory.served(it)) === it.text);

  await mirrored(steady);
  const newer = sample({ identity: steady, revision: 2 });
  tor.texts[nameOf(steady)] = newer.text;
  await mirrored(newer);

  tor.socket.destroy();
  tor.texts[nameOf(late)] = late.text;
  await mirrored(late);
  expect(await directory.served(forged)).toBeUndefined();
  stop.abort();
  await running;

  const said = log.join('\n');
  expect(said).toMatch(/no descriptor for 2 of 3.*waiting for tor.*has reached tor/s);
  expect(said).toContain('cannot keep a descriptor: the signature');
  expect(said).not.toMatch(/[a-z2-7]{56}/);
});

test('a fetch ends when tor runs out of relays, stalls or goes away', async () => {
  const service = sample();
  const tor = await torWith({ [nameOf(service)]: 'no more relays' });
  const control = await TorControl.connect({ address: tor.options.address });
  expect(await fetchDescriptor(control, service.address, 600_000)).toBeUndefined();
  tor.texts[nameOf(service)] = 'stalled';
  expect(await fetchDescriptor(control, service.address, 20)).toBeUndefined();
  expect(tor.heard.at(-1)).toBe('SETEVENTS');
  await expect(fetchDescriptor(control, `${service.address} SERVER=x`)).rejects.toThrow('v3 onion');

  const fetching = fetchDescriptor(control, service.address);
  await until(() => tor.heard.at(-1).startsWith('HSFETCH'));
  tor.socket.destroy();
  await expect(fetching).rejects.toMatchObject({ code: 'tor_disconnected' });
});

test('tor names its cookie file, and nothing else is read as one', async () => {
  const named = (text) => cookieFileIn([{ text: `AUTH METHODS=${text}` }]);
  expect(named(String.raw`SAFECOOKIE COOKIEFILE="/caf\303\251/\"a\\b"`)).toBe('/café/"a\\b');
  expect(named('NULL')).toBeUndefined();
  expect(() => named('HASHEDPASSWORD')).toThrow('CookieAuthentication 1');
  await expect(readCookie(new URL(import.meta.url))).rejects.toThrow('does not hold 32 bytes');
});

test('a list is read as people write it, and a bad line is named', () => {
  const [a, b] = [sample().address, sample().address];
  const text = `\ufeff# mine\r\n\r\n http://www.${a}:80/a#b \r\n${b.toUpperCase()}\t# theirs\n${a}`;
  expect(parseAddressList(onion, text)).toEqual([a, b]);
  expect(() => parseAddressList(onion, `${a}\r\n\r\nexpyuzz4wqqyqhjn.onion`)).toThrow(
    /^line 3: .*v2/,
  );
  expect(() => parseAddressList(onion, `http://${a}/ ${b}`)).toThrow('line 1: a line holds one');
});
