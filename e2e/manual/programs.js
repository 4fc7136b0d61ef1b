// How to try the manual's JavaScript, on the installed package.

import { expect } from '@playwright/test';
import { blocksOf } from '../../dist/e2e/support/manual.js';
import { GREETING } from './fixtures.js';

/** Runs the parts as one module, and resolves to what it printed. It has to end by itself. */
async function runModule(workspace, ...parts) {
  await workspace.write('example.mjs', workspace.localize(parts.join('\n')));
  return (await workspace.run('node example.mjs')).trim();
}

/** For a fragment: the page's first program, whose names it uses. */
const openingOf = ({ page }) => blocksOf(page).find(({ language }) => language === 'js').text;

const CLOSE_SERVER = 'server.close().closeAllConnections(); await gate.close();';

export const PROGRAMS = [
  {
    is: /new Postern\(.*site\.fetch\(/s,
    async run(workspace, { text }) {
      const report = 'console.log(await response.text(), await site.balance());';
      expect(await runModule(workspace, text, report)).toBe(`${GREETING} 3`);
    },
  },
  {
    is: /^await site\.fetch\('\/login'/,
    async run(workspace, block) {
      const parts = [openingOf(block), "const credentials = 'name=someone';", block.text];
      expect(
        await runModule(workspace, ...parts, "console.log(await site.balance('member'));"),
      ).toBe('10');
    },
  },
  {
    is: /from 'postern\/lookup'/,
    async run(workspace, { text }) {
      const printed = await runModule(workspace, text, 'console.log(descriptor.text);');
      expect(printed).toBe(workspace.fixtures.listed.text.trim());
    },
  },
  {
    is: /from 'postern\/equix'/,
    run: async (workspace, { text }) =>
      expect(await runModule(workspace, text)).toMatch(/^ok(\nok)*$/),
  },
  {
    is: /from 'postern\/service'/,
    async run(workspace, { text }) {
      const visit = `for (const path of ['/', '/.well-known/postern/work']) {
        console.log(await (await fetch('http://127.0.0.1:8080' + path)).text());
      }`;
      expect(await runModule(workspace, text, visit, CLOSE_SERVER)).toMatch(/^hello\s+\{"seed"/);
    },
  },
  {
    is: /^server\.on\('upgrade'/,
    async run(workspace, block) {
      const before = `import { once } from 'node:events';
        import { WebSocket, WebSocketServer } from 'ws';
        const sockets = new WebSocketServer({ noServer: true });
        const onSocket = (socket) => socket.close(1000, 'goodbye');`;
      const visit = `const [, reason] = await once(new WebSocket('ws://127.0.0.1:8080'), 'close');
        console.log(String(reason));`;
      const parts = [openingOf(block), before, block.text, visit, CLOSE_SERVER];
      expect(await runModule(workspace, ...parts)).toBe('goodbye');
    },
  },
];
