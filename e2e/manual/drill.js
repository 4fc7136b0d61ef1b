// How to try the blocks of the drill's page.

import { expect } from '@playwright/test';
import { ONION } from '../../dist/e2e/support/servers.js';

export const DRILL = [
  {
    is: /^(sudo )?postern drill /,
    async run(workspace, { text }) {
      const settings = `upstream = "http://127.0.0.1:3000"\nsite = "${ONION}"\n`;
      await workspace.write('/etc/postern.toml', workspace.localize(settings));
      // As written, it would ask first and take a minute.
      const shortened = `${text.trim()} --yes --flood readers --seconds 2 --json`;
      const report = JSON.parse(await workspace.run(shortened));
      expect(report).toMatchObject({ verdict: 'held', host: ONION });
      expect(report.pages).toHaveLength(text.match(/--path/g).length);
    },
  },
];
