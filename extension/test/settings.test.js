import { expect, test, vi } from 'vitest';
import { loadSettings } from '#extension/settings.js';

const DIGITS = 'ab'.repeat(32);

test('stored addresses that weaken attestation open with it switched on', async () => {
  const [enclave, ring] = [`http://a.onion/#enclave=${DIGITS}`, `http://b.onion/#ring=${DIGITS}`];
  const directories = [
    'http://c.onion/',
    `${enclave}&allow=simulated&tcb=OutOfDate`,
    `${enclave}&%72oot=${DIGITS}`,
    `${ring.replace('#', `#root=${DIGITS}&`)}&or=d.onion:81`,
  ];
  const settings = { allSites: true, capSeconds: 9, directories, via: '', periodMinutes: 1440 };
  vi.stubGlobal('browser', { storage: { local: { get: async () => ({ settings }) } } });
  expect(await loadSettings()).toEqual({
    ...settings,
    directories: ['http://c.onion/', enclave, `${ring}&or=d.onion:81`],
    allowTcb: [],
    attestationRoot: '',
  });
});
