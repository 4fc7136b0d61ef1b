// @module-tag slow

import { expect, test } from 'vitest';
import { publishDescriptor } from '#sdk/lookup/publish.js';
import { queryBytes, RESPONSE_BYTES } from '#sdk/wire/directory.js';
import { MAX_WAITING_QUERIES } from '#service/directory/lattice/query-queue.js';
import { pauseAfter } from '#service/directory/lattice/served-table.js';
import {
  commitments,
  find,
  holdTasks,
  layoutOf,
  post,
  sample,
  startDirectory,
  upload,
  uploaderFor,
  VECTORS,
} from '../support/directory.js';
import { dial, requestTo, until } from '../support/http.js';

const link = ({ link_specifiers }, type) => link_specifiers.find((it) => it.type === type).hex;

function expectedFrom({ text, period_number, expected }) {
  const pow = expected.pow_params;
  return {
    text,
    period: period_number,
    revision: String(expected.revision_counter),
    expires: Date.parse(expected.signing_cert_expires) / 1000,
    locked: false,
    introductionPoints: expected.intro_points.map((point) => ({
      addresses: [`127.0.0.1:${Number.parseInt(link(point, 0).slice(8), 16)}`],
      fingerprint: link(point, 2).toUpperCase(),
      onionKey: point.onion_key_ntor_hex,
      authKey: point.auth_key_hex,
      encryptionKey: point.enc_key_ntor_hex,
    })),
    proofOfWork: pow && {
      seed: pow.seed_hex,
      suggestedEffort: pow.suggested_effort,
      expires: pow.expires,
    },
  };
}

test("tor's descriptors come back with their fields, and all lookups look alike", async () => {
  const directory = await startDirectory();
  const views = [];
  const watched = async (address, options) => {
    directory.requests.length = 0;
    const result = await find(directory, address, options);
    views.push(
      directory.requests.map(({ request, response }) => ({
        line: `${request.method} ${request.url}`,
        headers: request.rawHeaders,
        answer: response._header,
      })),
    );
    return result;
  };

  expect(VECTORS).toHaveLength(6);
  // The last is a later revision of the one before it.
  for (const batch of [VECTORS.slice(0, -1), VECTORS.slice(-1)]) {
    for (const { text } of batch) await publishDescriptor(uploaderFor(directory), text);
    await directory.core.settled();
    for (const vector of batch) {
      const key = vector.client_auth_x25519_private_hex;
      const result = await watched(vector.onion_address, {
        clientKey: key && Buffer.from(key, 'hex'),
      });
      expect(result.descriptor, vector.file).toEqual(expectedFrom(vector));
    }
  }
  expect(await watched(sample().address)).toMatchObject({
    published: false,
    directories: [{ outcome: 'absent' }],
  });

  for (const view of views) expect(view).toEqual(views[0]);
  const [query, ...rest] = views[0];
  expect([query.line, rest]).toEqual(['POST /pir/1/query?layout=standard', []]);
  expect(query.headers).toContain(String(queryBytes(await layoutOf(directory))));
  expect(query.answer).toContain(`content-length: ${RESPONSE_BYTES}`);
  expect(directory.log).toEqual([]);
});

test('lookups stay right through churn and many uploads', async () => {
  const directory = await startDirectory({ updatesAtOnce: true });
  const steady = sample({ introductionPoints: 10 });
  const brief = sample({ lifetimeMinutes: 1 });
  let changing = sample();
  for (const it of [steady, brief, changing]) await upload(directory, it);
  expect(await directory.served(brief)).toBe(brief.text);

  directory.now += 61;
  for (const [revision, introductionPoints] of [20, 3].entries()) {
    changing = sample({ identity: changing, revision: revision + 2, introductionPoints });
    await upload(directory, changing);
    expect(await directory.served(changing)).toBe(changing.text);
  }
  expect(await directory.served(brief)).toBeUndefined();

  const fill = async (count) => {
    for (let at = 0; at < count; at++)
      expect(await upload(directory, commitments([]))).toBe('stored');
  };
  let isFilling = true;
  const filled = Promise.all(Array.from({ length: 10 }, () => fill(40))).finally(() => {
    isFilling = false;
  });
  while (isFilling)
    expect((await find(directory, steady.address)).descriptor.text).toBe(steady.text);
  await filled;
  for (const it of [steady, changing]) expect(await directory.served(it)).toBe(it.text);
  expect(await directory.served(brief)).toBeUndefined();
}, 180_000);

test('bad queries are refused, and the queue is bounded', async () => {
  const directory = await startDirectory();
  const service = sample();
  await upload(directory, service);
  await directory.core.settled();
  const length = queryBytes(await layoutOf(directory));

  for (const [body, code, text] of [
    ['', 'query-length', `has ${length} bytes, not 0`],
    [Buffer.alloc(length + 1), 'query-length', `not ${length + 1}`],
    [Buffer.alloc(1_000_000), 'query-length', 'too long for any table'],
    [Buffer.alloc(length, 0xff), 'query-range', 'out of range'],
  ]) {
    const refusal = { status: 400, code, text: expect.stringContaining(text) };
    expect(await post(directory, 'query', body)).toMatchObject(refusal);
  }

  const hold = holdTasks(directory.workers.answerer, 'answer');
  const query = () => post(directory, 'query', Buffer.alloc(length));
  const first = query();
  await until(() => hold.held.length === 1);
  directory.requests.length = 0;
  const whole = requestTo(directory, 'POST /pir/1/query', `Content-Length: ${length}`);
  const wires = [];
  while (wires.length < MAX_WAITING_QUERIES) {
    wires.push(await dial(directory, whole + '\0'.repeat(length)));
  }
  const waiting = () => directory.requests.filter(({ request }) => request.readableEnded);
  await until(() => waiting().length === MAX_WAITING_QUERIES);
  wires.push(await dial(directory, whole + '\0'.repeat(length)));
  const refused = await Promise.any(wires.map((wire) => wire.read()));
  expect(refused).toMatch(/^HTTP\/1.1 503 .*directory-refusal: busy\r\nretry-after: 5\r/s);

  const leavers = waiting();
  for (const { socket } of wires) socket.destroy();
  await until(() => leavers.every(({ response }) => response.destroyed));
  const last = query();
  hold.release();
  expect([(await first).status, (await last).status]).toEqual([200, 200]);
  expect(hold.seen).toEqual(['answer', 'answer']);
});

test('waiting queries share a pass, sixteen at a time, and each gets its own answer', async () => {
  const directory = await startDirectory();
  const services = Array.from({ length: 18 }, () => sample());
  for (const service of services) await upload(directory, service);
  await directory.core.settled();
  const length = queryBytes(await layoutOf(directory));

  const hold = holdTasks(directory.workers.answerer, 'answer');
  const first = post(directory, 'query', Buffer.alloc(length));
  await until(() => hold.held.length === 1);
  directory.requests.length = 0;
  const waiting = () =>
    directory.requests.filter(({ request }) => request.method === 'POST' && request.readableEnded);
  const wrong = post(directory, 'query', Buffer.alloc(length, 0xff));
  await until(() => waiting().length === 1);
  const found = services.map(({ address }) => find(directory, address));
  await until(() => waiting().length === 19);
  hold.release();

  const texts = (await Promise.all(found)).map(({ descriptor }) => descriptor.text);
  expect(texts).toEqual(services.map(({ text }) => text));
  expect([(await first).status, (await wrong).code]).toEqual([200, 'query-range']);
  expect(hold.seen).toEqual(['answer', 'answer', 'answer']);
});

test.each([
  ['first', 0],
  ['last', -1],
])('the table is built again when the %s of its threads dies', async (_, index) => {
  const directory = await startDirectory();
  const service = sample();
  await upload(directory, service);
  await directory.core.settled();
  const threads = directory.workers.all.length;

  const hold = holdTasks(directory.workers.answerer, 'answer');
  const lost = post(directory, 'query', Buffer.alloc(queryBytes(await layoutOf(directory))));
  await until(() => hold.held.length === 1);
  await directory.workers.all.at(index).terminate();
  expect(await lost).toMatchObject({ status: 503, code: 'unavailable' });
  await until(() => directory.workers.all.length === 2 * threads);
  expect(await directory.served(service)).toBe(service.text);
  expect(directory.log).toEqual(['the table failed: its thread ended; building it again']);
});

test.each([
  ['a quick update soon', 100, 300],
  ['a slow update after the longest pause', 8000, 5000],
])('pacing allows %s', (_, updateMs, pause) => {
  expect(pauseAfter(updateMs, 5000)).toBe(pause);
});
