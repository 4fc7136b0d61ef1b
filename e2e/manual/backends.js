// How to try the blocks about rings and enclaves. Each page's blocks make sense only together.

import { expect } from '@playwright/test';
import { sampleIdentity } from '#service/demo/sample-descriptors.js';
import { startFakeOnion } from '../../dist/e2e/support/fake-onion.js';
import { blocksOf, commandsOf } from '../../dist/e2e/support/manual.js';
import { reservePort } from '../../dist/e2e/support/ports.js';
import { ENCLAVE } from '../../service-node/test/support/gramine.js';

export const blockLike = (page, pattern) => blocksOf(page).find(({ text }) => pattern.test(text));
export const commandLike = (page, pattern) => commandsOf(blockLike(page, pattern))[0];

/** Gives each name an onion address and a port, behind a SOCKS port of this example's own. */
export async function giveAddresses(workspace, names) {
  const sites = {};
  for (const name of names) {
    workspace.places[name] = sampleIdentity().address;
    sites[workspace.places[name]] = await reservePort();
  }
  const tor = await startFakeOnion(sites);
  workspace.keep(tor.close);
  workspace.places['127.0.0.1:9050'] = `127.0.0.1:${tor.socksPort}`;
  workspace.places['NAME.onion'] = workspace.own.address;
  return (name) => `${sites[workspace.places[name]]}`;
}

async function publishAndLookUp(workspace, lookup) {
  await workspace.run(lookup.replace('lookup NAME.onion', 'publish descriptor.txt'));
  await expect.poll(() => workspace.run(lookup).catch(String)).toMatch(/^Published +yes$/m);
}

export const BACKENDS = [
  {
    is: /^postern lookup .*#ring=/,
    async run(workspace, { page, text }) {
      const members = [...'ABCDE'].map((letter) => `${letter}.onion`);
      const portOf = await giveAddresses(workspace, members);
      await workspace.write(
        'ring.toml',
        workspace.localize(`sync-seconds = 1\n${blockLike(page, /^# ring/).text}`),
      );
      const printed = await workspace.run(commandLike(page, /^postern ring sign /));
      workspace.places.KEY = /#ring=(\w+)/.exec(printed)[1];
      expect(workspace.localize(text)).toContain(`'${printed.trim()}'`);
      const start = (name) => {
        const command = commandLike(page, /--member /)
          .replace('A.onion', name)
          .replace('8090', portOf(name));
        return workspace
          .start(command.replace('postern-directory', `$&-${name[0]}`))
          .says(/listening/);
      };
      await Promise.all(members.map(start));
      await publishAndLookUp(workspace, text);
    },
  },
  {
    is: /^postern lookup .*#enclave=/,
    async run(workspace, { page, text }) {
      const portOf = await giveAddresses(workspace, ['DIRECTORY.onion']);
      const command = commandLike(page, / simulated /).replace('enclave/postern-enclave', ENCLAVE);
      const server = workspace.start(command.replace('8090', portOf('DIRECTORY.onion')));
      const [, measurement] = await server.says(/measurement (\w+)\n.*listening/);
      workspace.places.MEASUREMENT = measurement;
      await publishAndLookUp(workspace, `${text.trim()} --allow-simulated`);
    },
  },
  {
    is: /^postern ring risk /,
    run: async (workspace, { text }) =>
      expect(await workspace.run(text)).toMatch(/^bound +0\.077\d*\nsimulated +0\.0[67]/),
  },
];
