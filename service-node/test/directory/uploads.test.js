import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { open } from 'lmdb';
import { expect, onTestFinished, test } from 'vitest';
import { publishCommitments } from '#sdk/lookup/publish.js';
import { listen } from '#service/common/http/listener.js';
import { Bodies } from '#service/directory/bodies.js';
import {
  commitments,
  find,
  HOUR,
  NOW,
  post,
  sample,
  startDirectory,
  tokenKey,
  upload,
  uploaderFor,
} from '../support/directory.js';
import { scratchFolder } from '../support/folder.js';
import { addressOf, DAY } from '../support/gate.js';
import { ask, dial, requestTo } from '../support/http.js';

test('an upload is checked as an HSDir checks it, and pages may call the routes', async () => {
  const directory = await startDirectory();
  const good = sample({ revision: 5 });
  const { text } = good;
  for (const saved of [text, `\ufeff${text.replaceAll('\n', '\r\n')}\r\n`, text.trim()]) {
    expect(await upload(directory, { text: saved })).toBe('stored');
  }

  const again = (options) => sample({ identity: good, revision: 9, ...options }).text;
  for (const [body, status, code, advice] of [
    [text.replace('counter 5', 'counter 6'), 400, 'invalid', 'signature'],
    [text.slice(0, 5000), 400, 'invalid', 'malformed'],
    ['', 400, 'invalid', 'malformed'],
    [Buffer.alloc(2000, 0xff), 400, 'invalid', 'malformed'],
    [again({ lifetimeMinutes: 721 }), 400, 'invalid', 'lifetime'],
    [again({ expires: NOW - HOUR }), 400, 'expired', 'expired'],
    [again({ expires: NOW + 7 * DAY + 1 }), 400, 'too-far-ahead', '7 days'],
    [again({ revision: 4 }), 409, 'old-revision', 'revision 4 is not above 5'],
    [again({ revision: 5 }), 409, 'old-revision', 'revision 5 is not above 5'],
    ['a'.repeat(100_001), 413, 'too-large', '100000 bytes'],
  ]) {
    const refusal = { status, code, text: expect.stringContaining(advice) };
    expect(await post(directory, 'publish', body)).toMatchObject(refusal);
  }
  expect(await directory.served(good)).toBe(text);

  const anyPage = { 'access-control-allow-origin': '*' };
  expect(await ask(directory, '/tor/hs/3/publish', { method: 'OPTIONS' })).toMatchObject({
    status: 204,
    headers: {
      ...anyPage,
      'access-control-allow-headers': expect.stringMatching(/directory-work/),
    },
  });
  expect(await ask(directory, '/pir/1/query')).toMatchObject({
    status: 405,
    headers: { ...anyPage, 'access-control-expose-headers': expect.stringMatching(/refusal/) },
  });
  expect((await ask(directory, '/')).headers['directory-refusal']).toBe('not-found');
  const waiting = requestTo(
    directory,
    'POST /pir/1/query',
    'Content-Length: 1',
    'Expect: 100-continue',
  );
  expect(await (await dial(directory, waiting)).read()).toContain('100 Continue');
});

test('the highest revision wins a race, and outlasts its descriptor and a restart', async () => {
  let directory = await startDirectory();
  const old = sample({ revision: 1, expires: NOW + 20 * HOUR });
  const top = 2n ** 60n;
  const racers = [1n, 4n, 0n, 3n, 2n].map((step) =>
    sample({ identity: old, revision: top + step, lifetimeMinutes: 10, expires: NOW + HOUR }),
  );
  await upload(directory, old);
  await Promise.all(racers.map((racer) => upload(directory, racer)));
  expect(await directory.served(old)).toBe(racers[1].text);

  directory.now += 601;
  expect(await directory.served(old)).toBeUndefined();
  expect(await upload(directory, racers[3])).toBe('old-revision');
  expect(await upload(directory, racers[1])).toBe('stored');
  expect(await directory.served(old)).toBe(racers[1].text);

  // The newest certificate has expired, but the oldest has not.
  await directory.stop();
  directory = await startDirectory({ data: directory.data, now: NOW + 2 * HOUR });
  expect(await upload(directory, old)).toBe('old-revision');
  directory.now = NOW + 22 * HOUR;
  expect(await upload(directory, sample({ identity: old, revision: 1 }))).toBe('stored');
});

test('commitments only grow, and are kept apart from the descriptor', async () => {
  const directory = await startDirectory();
  const site = sample({ lifetimeMinutes: 1, introductionPoints: 20 });
  const keys = Array.from({ length: 16 }, tokenKey);
  const list = (...chosen) => commitments(chosen, site);
  const listed = async () => {
    await directory.core.settled();
    const { tokenKeys } = await find(directory, site.address);
    return tokenKeys.map(({ key }) => Buffer.from(key, 'base64url'));
  };
  const [a, b, c] = keys;
  for (const it of [list(a), site, list(a, b), list(a, b)]) {
    expect(await upload(directory, it)).toBe('stored');
  }
  for (const it of [list(a), list(b, a), list(a, c)]) {
    expect(await publishCommitments(uploaderFor(directory), it)).toEqual(list(a, b));
  }
  expect(await upload(directory, list(a, b, c).with(200, list(a, b, c)[200] ^ 1))).toBe('invalid');
  expect(await upload(directory, commitments([a], site, NOW - 2 * DAY))).toBe('expired');
  expect(await upload(directory, commitments([a], site, NOW + 8 * DAY))).toBe('too-far-ahead');
  const rivals = [list(...keys), list(...keys)].map((it) => upload(directory, it));
  expect(await Promise.all(rivals)).toEqual(['stored', 'stored']);
  expect(await directory.served(site)).toBe(site.text);

  directory.now += 61;
  expect(await directory.served(site)).toBeUndefined();
  expect(await listed()).toEqual(keys.map(({ publicKey }) => publicKey));

  const other = sample();
  const forks = [[a], [b], [c]].map((chosen) => upload(directory, commitments(chosen, other)));
  expect((await Promise.all(forks)).sort()).toEqual(['not-continued', 'not-continued', 'stored']);
});

test('a store that is newer or damaged is refused', async () => {
  const data = scratchFolder();
  const path = join(data, 'records.mdb');
  const root = open({ path, noSubdir: true });
  await root.openDB({ name: 'meta' }).put('version', 2);
  await root.close();
  const before = readFileSync(path);
  await expect(startDirectory({ data })).rejects.toThrow('it has format 2');
  expect(readFileSync(path).equals(before)).toBe(true);

  writeFileSync(path, '');
  await expect(startDirectory({ data })).rejects.toThrow('it is damaged (the file is empty)');
});

test('bodies share a bounded room, which one that stalls or leaves gives back', async () => {
  let bodies = new Bodies(60_000, 100);
  let latest;
  const handle = (request, response) => {
    bodies.read(request, 100).then(
      (body) => response.end(body),
      ({ code }) => response.end(code),
    );
    latest?.(request);
  };
  const listener = await listen(handle, { host: '127.0.0.1', port: 0, log() {} });
  onTestFinished(() => listener.close());
  const server = addressOf(listener.address);
  const echo = async () => (await ask(server, '/', { method: 'POST', body: 'whole' })).text;
  const stalled = requestTo(server, 'POST /', 'Content-Length: 100') + 'a'.repeat(99);

  const stall = async () => {
    const arrived = new Promise((resolve) => {
      latest = (request) => once(request, 'data').then(() => resolve(request));
    });
    return [await dial(server, stalled), await arrived];
  };
  const [oldest] = await stall();
  expect(await echo()).toBe('whole');
  expect(await oldest.rest()).toContain('busy');
  const [wire, request] = await stall();
  wire.socket.destroy();
  await new Promise((resolve) => request.once('close', resolve));
  expect([await echo(), await echo()]).toEqual(['whole', 'whole']);

  bodies = new Bodies(50);
  expect(await (await dial(server, stalled)).rest()).toContain('too-slow');
});
