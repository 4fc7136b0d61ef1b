// How to try the manual's restart.

import { expect } from '@playwright/test';
import { commandsOf } from '../../dist/e2e/support/manual.js';
import { GREETING } from './fixtures.js';

export const RESTART = [
  {
    is: /^postern restart /,
    async run(workspace, block) {
      const settings = 'upstream = "http://127.0.0.1:3000"\nlisten = 0\ndata = "/var/lib/postern"';
      await workspace.write('/etc/postern.toml', workspace.localize(settings));
      const gate = workspace.start('postern gate --config /etc/postern.toml');
      const [, url] = await gate.says(/listening on (\S+) /);
      await workspace.run(commandsOf(block)[0]);
      await gate.says(/handed over/);
      expect(await (await fetch(url)).text()).toContain(GREETING);
      expect(await gate.stop()).toBe(0);
    },
  },
];
