// What a test of an application needs. All of it is ended and removed after the test.

import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test as base } from '@playwright/test';
import { launchFirefox } from '../../dist/e2e/support/firefox.js';
import { blocksOf, ROOT, substitute } from '../../dist/e2e/support/manual.js';
import { ONION } from '../../dist/e2e/support/servers.js';
import { Shell } from '../../dist/e2e/support/shell.js';
import { startSocksCircuit } from './circuits.js';
import { Gate } from './gate.js';

export const SITE = `http://${ONION}`;

export const CURL = 'curl --silent --show-error --proxy socks5h://127.0.0.1:9050';

export const exampleFile = (name) => join(ROOT, 'examples', `${name}.toml`);

/** The text of the block in the manual that matches, so that it is tested as it is written. */
export function recipe(pattern) {
  const block = blocksOf('docs/operator/applications.md').find(({ text }) => pattern.test(text));
  if (!block) throw new Error(`the manual has no block like ${pattern}`);
  return block.text;
}

class Stage {
  #undo = [];

  async folder() {
    const folder = await mkdtemp(join(tmpdir(), 'postern-apps-'));
    this.#undo.unshift(() => rm(folder, { recursive: true, maxRetries: 5 }));
    return folder;
  }

  /** Starts an application in a folder of its own, and then a gate in front of it. */
  async open(startSite, config) {
    const site = await startSite(await this.folder());
    this.#undo.unshift(site.stop);
    this.gate = await Gate.start({ config, data: await this.folder(), sitePort: site.port });
    this.#undo.unshift(() => this.gate.stop());
    return { site, gate: this.gate };
  }

  /** The page of a Firefox with no extension, on a circuit of its own. */
  async browser(level) {
    const { page, close } = await launchFirefox({ level, socksPort: await this.#socksPort() });
    this.#undo.unshift(close);
    return page;
  }

  /** A shell in an empty home folder, with a circuit of its own. It takes the manual's places. */
  async terminal(variables) {
    const [home, socksPort] = [await this.folder(), await this.#socksPort()];
    const shell = new Shell(home, home, {
      ...{ HOME: home, XDG_CONFIG_HOME: join(home, '.config'), ...variables },
      ...{ TORSOCKS_TOR_ADDRESS: '127.0.0.1', TORSOCKS_TOR_PORT: `${socksPort}` },
    });
    const places = { 'ADDRESS.onion': ONION, '127.0.0.1:9050': `127.0.0.1:${socksPort}` };
    return (script) => shell.run(substitute(script, places));
  }

  async #socksPort() {
    const { socksPort, close } = await startSocksCircuit(this.gate.port);
    this.#undo.unshift(close);
    return socksPort;
  }

  async close() {
    for (const undo of this.#undo) await undo();
  }
}

export const test = base.extend({
  // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from the pattern.
  async stage({}, use, testInfo) {
    const stage = new Stage();
    await use(stage);
    if (testInfo.status !== testInfo.expectedStatus && stage.gate) {
      const status = await stage.gate.run('status', '--json').catch(String);
      console.error(`${stage.gate.log()}\n${status}`);
    }
    await stage.close();
  },
});
