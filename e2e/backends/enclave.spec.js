// The real enclave program behind `postern directory`, with quotes under a test root.

import { join } from 'node:path';
import { expect, test } from '@playwright/test';
import { sampleDescriptor, sampleIdentity } from '#service/demo/sample-descriptors.js';
import { ENCLAVE, MEASUREMENT } from '../../service-node/test/support/gramine.js';
import { eventually, TEST_ROOT, useFixtures, whichAre } from './fixtures.js';

const openFixtures = useFixtures(test.afterEach);
const service = sampleDescriptor({ introductionPoints: 20 });

test('a lookup works under the test root, after kill -9 too, and under no other root', async () => {
  const fixtures = await openFixtures();
  const server = await fixtures.newServer();
  await server.start(...fixtures.machine());
  expect(server.run.output()).toContain(`the enclave has the measurement ${MEASUREMENT}`);
  const pinned = `${server.url}#enclave=${MEASUREMENT}`;
  const { publish, command, find } = fixtures.clientOf(pinned, TEST_ROOT);
  await publish(service);
  await server.run.stop('SIGKILL');
  await server.start();

  expect((await command('lookup', service.address, '--raw')).stdout).toBe(service.text);
  expect((await find(sampleIdentity())).directories[0].outcome).toBe('absent');
  await expect(fixtures.clientOf(pinned).find(service)).rejects.toMatchObject({
    code: 'attestation-failed',
  });
  expect(await server.run.stop()).toBe(0);
});

test('a simulated enclave says so, and is refused unless it is allowed by name', async () => {
  const fixtures = await openFixtures();
  const server = await fixtures.newServer();
  await server.start('--enclave', `${ENCLAVE} simulated ${join(server.data, 'key')}`);
  const [, measurement] = /SIMULATED.* ([0-9a-f]{64})/.exec(server.run.output());
  const pinned = `${server.url}#enclave=${measurement}`;
  const [wary, willing] = [
    fixtures.clientOf(pinned),
    fixtures.clientOf(pinned, { allowSimulated: true }),
  ];

  const pasted = fixtures.clientOf(`${pinned}&allow=simulated`);
  await expect(pasted.publish(service)).rejects.toThrow('use the flag --allow-simulated');
  await expect(wary.publish(service)).rejects.toThrow('it is simulated');
  await willing.publish(service);
  await expect(wary.command('lookup', service.address)).rejects.toThrow('it is simulated');
  expect(await willing.command('lookup', service.address, '--raw')).toEqual({
    stdout: service.text,
    stderr: expect.stringContaining('may be able to read this lookup'),
  });
});

test('in a ring that requires enclaves, clients and members both shun one in debug mode', async () => {
  const fixtures = await openFixtures();
  const ring = await fixtures.startRing([{}, {}, {}, { isDebug: true }, {}]);
  const [honest, , , shunned] = ring.members;
  await ring.publish(service);
  await eventually(async () => {
    const result = await ring.find(service).catch(() => undefined);
    return result?.published && whichAre('answered', result).length;
  }).toBe(4);
  expect(whichAre('failed', await ring.find(service))).toEqual([shunned.url]);
  await eventually(honest.run.output).toMatch(
    new RegExp(`cannot keep up with ${shunned.url}: .*Debug`),
  );

  // Without the test root no member is trusted, and the list cannot say otherwise.
  const strict = fixtures.clientOf(ring.url);
  await expect(strict.find(service)).rejects.toMatchObject({ code: 'attestation-failed' });
});
