/** Every kind of directory, as its command starts it, shows only its masked clock. */

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { platform } from '#platform';
import { DirectoryClient } from '#sdk/lookup/directory-client.js';
import { storeAt } from '#sdk/lookup/publish.js';
import { parseDirectory } from '#sdk/net/directory-url.js';
import { parseQuote, QUOTE_SECONDS } from '#sdk/wire/work.js';
import { systemClock } from '#service/common/clock.js';
import { maskedClockIn } from '#service/directory/data-folder.js';
import { postern, startPostern } from '../support/command.js';
import { post, sample } from '../support/directory.js';
import { scratchFolder } from '../support/folder.js';
import { addressOf } from '../support/gate.js';
import { ENCLAVE } from '../support/gramine.js';

/** Its one slot costs work, so the first upload gets a quote. */
async function start(data, ...flags) {
  const words = ['directory', '--listen', 0, '--data', data, '--capacity', 1, '--price', 1];
  const run = startPostern([...words, ...flags]);
  const [, host] = await run.says(/listening on http:\/\/(\S+) /);
  return Object.assign(run, addressOf(host));
}

const quoteFrom = async (server, { text }) => (await post(server, 'publish', text)).text;

/** Each starts a directory, and resolves to a way to get its quote for a descriptor. */
const KINDS = {
  async lattice(data) {
    const server = await start(data);
    return (record) => quoteFrom(server, record);
  },
  async ring(data) {
    const [settings, key, out] = ['ring.toml', 'key', 'ring'].map((name) => join(data, name));
    const members = [1, 2].map((port) => `[[member]]\nurl = "127.0.0.1:${port}"\n`);
    writeFileSync(settings, `servers = 2\n${members.join('')}`);
    const { stdout } = await postern(['ring', 'sign', settings, '--key', key, '--out', out]);
    const member = `127.0.0.1:1#ring=${parseDirectory(stdout).signer}`;
    const server = await start(data, '--ring', out, '--member', member);
    return (record) => quoteFrom(server, record);
  },
  async enclave(data) {
    const server = await start(data, '--enclave', `${ENCLAVE} simulated ${join(data, 'key')}`);
    const [, measurement] = await server.says(/measurement (\w+)/);
    const directory = parseDirectory(`${server.origin}#enclave=${measurement}`);
    directory.attestationPolicy = { allowsSimulated: true };
    let quote;
    class Watched extends DirectoryClient {
      async ask(...request) {
        const reply = await super.ask(...request);
        if (reply.status !== 200) quote ??= Buffer.from(reply.body).toString();
        return reply;
      }
    }
    const reach = {
      connect: (to) => new Watched(to, platform.createTransport()),
      clock: systemClock,
    };
    return async ({ blindedKey, text }) => {
      await storeAt(directory, blindedKey, reach, (uploader) =>
        uploader('descriptor', Buffer.from(text)),
      );
      return quote;
    };
  },
};

test.each(Object.keys(KINDS))("a quote of the %s kind follows its folder's clock", async (kind) => {
  const data = scratchFolder();
  const quoteFor = await KINDS[kind](data);
  const masked = await maskedClockIn(data);
  const before = masked();
  const shown = parseQuote(await quoteFor(sample({ now: systemClock() }))).expires - QUOTE_SECONDS;
  expect(shown).toBeGreaterThanOrEqual(before);
  expect(shown).toBeLessThanOrEqual(masked());
  expect(masked() - systemClock()).toBeGreaterThanOrEqual(10);
});
