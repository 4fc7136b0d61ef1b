/** A ring inside the test's process. Its clock stands still at `ring.now`. */

import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { platform } from '#platform';
import { DirectoryClient } from '#sdk/lookup/directory-client.js';
import { publishDescriptor, storeAt } from '#sdk/lookup/publish.js';
import { parseDirectory } from '#sdk/net/directory-url.js';
import { listen } from '#service/common/http/listener.js';
import { openDirectory } from '#service/directory/directory.js';
import { prepareMember } from '#service/directory/ring/member.js';
import { signRing } from '#service/directory/ring/signing.js';
import { find, NOW } from '../../support/directory.js';
import { scratchFolder } from '../../support/folder.js';
import { addressOf } from '../../support/gate.js';

export const eventually = (read) => expect.poll(read, { timeout: 30_000, interval: 250 });

/** Long, so that the real time which a slow machine takes never adds up to a round. */
const MANUAL_ROUND_SECONDS = 60;
const never = () => new Promise(() => {});

/**
 * Members run a round each second, or with `manualRounds` only when `ring.runRounds` is called.
 * A member's `intercept` may answer a request in its place, and `requests` holds the paths asked of
 * it. Its clock is `ahead` of the clients' by so many seconds.
 */
export async function startRing(count, { capacity = 100, manualRounds, ...listOptions } = {}) {
  const syncSeconds = manualRounds ? MANUAL_ROUND_SECONDS : 1;
  const folder = scratchFolder();
  const ring = { now: NOW, members: [], file: join(folder, 'ring') };
  const clock = () => ring.now;
  for (let at = 0; at < count; at++) {
    const member = { log: [], requests: [], data: scratchFolder() };
    const handle = (request, response) => {
      member.requests.push(request.url);
      if (member.core === undefined) request.destroy();
      else if (!member.intercept?.(request, response)) member.core.handle(request, response);
    };
    const listener = await listen(handle, { host: '127.0.0.1', port: 0, log() {} });
    member.stop = async () => {
      const { core } = member;
      member.core = undefined;
      await core?.close();
    };
    onTestFinished(() => member.stop().then(listener.close));
    ring.members.push(
      Object.assign(member, addressOf(listener.address), { url: `http://${listener.address}/` }),
    );
  }

  ring.sign = (leadMinutes) => {
    const members = ring.members.map(({ url }) => ({ url, family: url }));
    const signing = { key: join(folder, 'key'), out: ring.file, days: 30, leadMinutes };
    return signRing(
      { servers: 5, threshold: 2, syncSeconds, members, ...listOptions },
      signing,
      ring.now,
    );
  };
  const { signer, list } = await ring.sign(0);
  for (const member of ring.members) {
    const log = (line) => member.log.push(line);
    const clock = () => ring.now + (member.ahead ?? 0);
    member.start = async () => {
      const settings = {
        file: ring.file,
        member: parseDirectory(`${member.url}#ring=${signer}`),
        capacity,
        clock,
        log,
        manualRounds,
      };
      const createBackend = await prepareMember(settings);
      member.core = await openDirectory(
        { data: member.data, capacity, price: 0 },
        log,
        clock,
        (records) => {
          member.backend = createBackend(records);
          return member.backend;
        },
      );
    };
  }
  await Promise.all(ring.members.map(({ start }) => start()));
  if (manualRounds) ring.runRounds = roundRunner(ring.members);

  const url = `${ring.members[0].url}#ring=${signer}&or=${ring.members.at(-1).url}`;
  const connect = (to) => new DirectoryClient(to, platform.createTransport());
  return Object.assign(ring, {
    ...{ url, list, signer },
    publish: ({ blindedKey, text }) =>
      storeAt(parseDirectory(url), blindedKey, { connect, clock }, (uploader) =>
        publishDescriptor(uploader, text),
      ),
    find: ({ address }) => find({ origin: url, now: ring.now }, address),
    served: async (service) => (await ring.find(service)).descriptor?.text,
  });
}

/** In each round, every running member in turn hears all of its peers and then agrees. */
function roundRunner(members) {
  // Members judge the age of a claim by this stopwatch, so each round moves it on.
  const realNow = performance.now.bind(performance);
  let skippedMs = 0;
  const stopwatch = vi.spyOn(performance, 'now').mockImplementation(() => realNow() + skippedMs);
  onTestFinished(() => stopwatch.mockRestore());

  return async (count) => {
    for (let round = 0; round < count; round++) {
      skippedMs += MANUAL_ROUND_SECONDS * 1000;
      for (const { core, backend } of members) if (core) await backend.runRound(never);
    }
  };
}
