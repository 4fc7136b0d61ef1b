import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { request } from 'node:http';
import { inflateSync } from 'node:zlib';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import { WebSocket } from 'ws';
import { createSampleSite } from '#service/demo/site/site.js';

const HOSTILE = `"'><script>alert(1)</script>`;
const ESCAPED = '&#34;&#39;&#62;&#60;script&#62;alert(1)&#60;/script&#62;';
const MIB = 1024 * 1024;
let site;
let origin;

beforeEach(async () => {
  site = createSampleSite();
  await once(site.listen(0, '127.0.0.1'), 'listening');
  origin = `http://127.0.0.1:${site.address().port}`;
});

afterEach(async () => {
  site.close().closeAllConnections();
  await once(site, 'close');
});

async function ask(path, init) {
  const response = await fetch(origin + path, { redirect: 'manual', ...init });
  return { status: response.status, headers: response.headers, text: await response.text() };
}

const post = (path, fields, headers) =>
  ask(path, { method: 'POST', body: new URLSearchParams(fields), headers });

function upload(name, bytes) {
  const body = new FormData();
  body.set('file', new File([bytes], name));
  return ask('/upload', { method: 'POST', body });
}

describe('pages', () => {
  test('every link stays on the site and leads somewhere, fragments included', async () => {
    const links = new Set(['/']);
    for (const link of links) {
      const [path, fragment] = link.split('#');
      const { status, headers, text } = await ask(path);
      expect(status, link).toBe(200);
      if (fragment) expect(text, link).toContain(`id="${fragment}"`);
      if (!headers.get('content-type').startsWith('text/html')) continue;
      for (const [, target] of text.matchAll(/(?:href|src)="(?!data:)([^"]*)"/g)) {
        expect(target).toMatch(/^(#|\/(?!\/))/);
        links.add(target.startsWith('#') ? path + target : target);
      }
    }
    expect([...links].filter((link) => /^\/articles\/[^#]+$/.test(link))).toHaveLength(3);
    expect([...links]).toEqual(expect.arrayContaining(['/style.css', '/live.js', '/feed.xml']));
  });

  test('a picture is a PNG with as many pixels as it claims', async () => {
    const png = Buffer.from(await (await fetch(`${origin}/images/dusk.png`)).arrayBuffer());
    expect(png.toString('latin1', 1, 4)).toBe('PNG');
    const rows = inflateSync(png.subarray(png.indexOf('IDAT') + 4, -16));
    expect(rows.length).toBe((1 + 3 * png.readUInt32BE(16)) * png.readUInt32BE(20));
  });

  test('search finds the articles that hold every word, and shows the query as text', async () => {
    const { text } = await ask('/search?q=BRASS+soup');
    expect(text.match(/\/articles\/[\w-]+/g)).toEqual(['/articles/night-ferry']);
    const hostile = await ask(`/search?${new URLSearchParams({ q: HOSTILE })}`);
    expect(hostile.text).toContain(`0 articles for “${ESCAPED}”`);
    expect(hostile.text).not.toContain('<script>');
  });

  test('the feed links to the articles at the host that was asked', async () => {
    const { text } = await ask('/feed.xml');
    expect(text.match(/<item>/g)).toHaveLength(3);
    expect(text).toContain(`<link>${origin}/articles/sea-wall</link>`);
  });

  test.each(['/articles/none', '//', '/%zz', '/constructor'])('%s is not found', async (path) => {
    expect((await ask(path)).status).toBe(404);
  });

  test('a wrong method is told the right ones', async () => {
    const { status, headers } = await post('/', {});
    expect([status, headers.get('allow')]).toEqual([405, 'GET, HEAD']);
  });
});

describe('letters', () => {
  test('are printed as text', async () => {
    const { status, headers } = await post('/letters', { name: HOSTILE, text: `é ${HOSTILE}` });
    expect([status, headers.get('location')]).toEqual([303, '/letters']);
    expect((await ask('/letters')).text).toContain(`<p>é ${ESCAPED}</p><cite>${ESCAPED}</cite>`);
  });

  test('only the newest fifty are kept', async () => {
    for (let n = 1; n <= 52; n++) await post('/letters', { text: `letter ${n}` });
    const printed = (await ask('/letters')).text.match(/letter \d+/g);
    expect([printed.length, printed[0], printed.at(-1)]).toEqual([50, 'letter 52', 'letter 3']);
  });

  test.each([
    ['empty', new URLSearchParams({ text: ' ' }), 400],
    ['too long', new URLSearchParams({ text: 'x'.repeat(2001) }), 400],
    ['enormous', new URLSearchParams({ text: 'x'.repeat(MIB) }), 413],
    ['not a form', 'plain text', 400],
  ])('one that is %s is refused', async (_, body, status) => {
    expect((await ask('/letters', { method: 'POST', body })).status).toBe(status);
    expect((await ask('/letters')).text).not.toContain('<blockquote');
  });
});

describe('uploads', () => {
  test('the largest file allowed is answered with its name, size and digest', async () => {
    const bytes = randomBytes(8 * MIB);
    const { text } = await upload('<b>é.bin', bytes);
    expect(text).toContain('id="name">&#60;b&#62;é.bin<');
    expect(text).toContain(`id="size">${bytes.length}<`);
    expect(text).toContain(`id="sha256">${createHash('sha256').update(bytes).digest('hex')}<`);
  });

  test.each([8 * MIB + 1, 12 * MIB])('a file of %i bytes is refused', async (size) => {
    expect((await upload('large', Buffer.alloc(size))).status).toBe(413);
  });

  test('a form without a file is refused', async () => {
    expect((await post('/upload', { file: 'text' })).status).toBe(400);
  });

  test('only sixteen are held at once, and one that is abandoned frees its place', async () => {
    const stalled = [];
    for (let n = 0; n < 16; n++) {
      const client = request(`${origin}/upload`, { method: 'POST' }).on('error', () => {});
      client.write('x');
      await once(site, 'request');
      stalled.push(client);
    }
    expect((await upload('small', 'x')).status).toBe(503);
    stalled[0].destroy();
    await expect
      .poll(async () => (await upload('small', 'x')).status, { timeout: 50_000 })
      .toBe(200);
  });
});

describe('logging in', () => {
  async function logIn(name) {
    const { headers } = await post('/login', { name, password: 'postern' });
    return headers.get('set-cookie').split(';')[0];
  }
  const readerWith = async (cookie) =>
    (await ask('/login', { headers: { cookie } })).text.match(/id="reader">([^<]*)/)?.[1];

  test('lasts until logging out, after which the old cookie is worthless', async () => {
    const cookie = await logIn(HOSTILE);
    expect(await readerWith(`other=1; ${cookie}`)).toBe(ESCAPED);
    await post('/logout', {}, { cookie });
    expect(await readerWith(cookie)).toBeUndefined();
  });

  test.each([
    [{ name: 'reader', password: 'wrong' }, 403],
    [{ name: '', password: 'postern' }, 400],
  ])('%j gets no session', async (fields, expected) => {
    const { status, headers } = await post('/login', fields);
    expect([status, headers.get('set-cookie')]).toEqual([expected, null]);
  });

  test('the oldest of more than a thousand sessions gives way', async () => {
    const cookies = [];
    for (let n = 0; n <= 1000; n++) cookies.push(await logIn(`reader ${n}`));
    expect(await readerWith(cookies[0])).toBeUndefined();
    expect(await readerWith(cookies[1])).toBe('reader 1');
  });
});

describe('live connections', () => {
  const socketAt = (path) => new WebSocket(origin.replace('http', 'ws') + path);

  test('the WebSocket answers pings, and echoes text as text and bytes as bytes', async () => {
    const socket = socketAt('/socket');
    await once(socket, 'open');
    socket.ping('there?');
    expect(await once(socket, 'pong')).toEqual([Buffer.from('there?')]);
    socket.send('hello');
    expect(await once(socket, 'message')).toEqual([Buffer.from('hello'), false]);
    socket.send(Buffer.of(0, 255));
    expect(await once(socket, 'message')).toEqual([Buffer.of(0, 255), true]);
  });

  test('an oversized message closes the WebSocket', async () => {
    const socket = socketAt('/socket');
    await once(socket, 'open');
    socket.send(Buffer.alloc(64 * 1024 + 1));
    expect((await once(socket, 'close'))[0]).toBe(1009);
  });

  test('no other path takes a WebSocket', async () => {
    await expect(once(socketAt('/live'), 'open')).rejects.toThrow('400');
  });

  test('the event stream keeps sending', async () => {
    const response = await fetch(`${origin}/events`);
    expect(response.headers.get('content-type')).toBe('text/event-stream');
    let text = '';
    for await (const chunk of response.body.pipeThrough(new TextDecoderStream())) {
      text += chunk;
      if (text.split('\n\n').length > 2) break;
    }
    expect(text).toMatch(/^data: Reading 1: .*\n\ndata: Reading 2: /);
  });
});
