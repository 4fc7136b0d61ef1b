// How to try the manual's JavaScript, on the installed package.

import { expect } from '@playwright/test';
import { blocksOf } from '../../dist/e2e/support/manual.js';
import { GREETING } from './world.js';

/** Runs the parts as one module, and resolves to what it printed. It has to end by itself. */
async function runModule(desk, ...parts) {
  await desk.write('example.mjs', desk.localize(parts.join('\n')));
  return (await desk.run('node example.mjs')).trim();
}

/** For a fragment: the page's first program, whose names it uses. */
const openingOf = ({ page }) => blocksOf(page).find(({ language }) => language === 'js').text;

const CLOSE_SERVER = 'server.close().closeAllConnections(); await gate.close();';

export const PROGRAMS = [
  {
    is: /new Postern\(.*site\.fetch\(/s,
    async run(desk, { text }) {
      const report = 'console.log(await response.text(), await site.balance());';
      expect(await runModule(desk, text, report)).toBe(`${GREETING} 3`);
    },
  },
  {
    is: /^await site\.fetch\('\/login'/,
    async run(desk, block) {
      const parts = [openingOf(block), "const credentials = 'name=someone';", block.text];
      expect(await runModule(desk, ...parts, "console.log(await site.balance('member'));")).toBe(
        '10',
      );
    },
  },
  {
    is: /from 'postern\/lookup'/,
    async run(desk, { text }) {
      const printed = await runModule(desk, text, 'console.log(descriptor.text);');
      expect(printed).toBe(desk.world.listed.text.trim());
    },
  },
  {
    is: /from 'postern\/equix'/,
    run: async (desk, { text }) => expect(await runModule(desk, text)).toMatch(/^ok(\nok)*$/),
  },
  {
    is: /from 'postern\/service'/,
    async run(desk, { text }) {
      const visit = `for (const path of ['/', '/.well-known/postern/work']) {
        console.log(await (await fetch('http://127.0.0.1:8080' + path)).text());
      }`;
      expect(await runModule(desk, text, visit, CLOSE_SERVER)).toMatch(/^hello\s+\{"seed"/);
    },
  },
  {
    is: /^server\.on\('upgrade'/,
    async run(desk, block) {
      const before = `import { once } from 'node:events';
        import { WebSocket, WebSocketServer } from 'ws';
        const sockets = new WebSocketServer({ noServer: true });
        const onSocket = (socket) => socket.close(1000, 'goodbye');`;
      const visit = `const [, reason] = await once(new WebSocket('ws://127.0.0.1:8080'), 'close');
        console.log(String(reason));`;
      const parts = [openingOf(block), before, block.text, visit, CLOSE_SERVER];
      expect(await runModule(desk, ...parts)).toBe('goodbye');
    },
  },
];
