// The real `postern gate`, on one of the settings files in examples/.

import { setTimeout as sleep } from 'node:timers/promises';
import { expect } from '@playwright/test';
import { runPostern, startPostern } from '../../dist/e2e/support/command.js';
import { ONION } from '../../dist/e2e/support/servers.js';
import { loadAsStranger, startFlood } from './flood.js';

const PASS_SECONDS = 3;

export class Gate {
  #command;
  #data;
  #stopFlood = () => {};

  /** Only places and `pass-seconds` differ from what `config` says. */
  static async start({ config, data, sitePort }) {
    const command = await startPostern(
      [
        ...['gate', '--config', config, '--site', ONION, '--pass-seconds', `${PASS_SECONDS}`],
        ...[
          '--upstream',
          `http://127.0.0.1:${sitePort}`,
          '--listen',
          '127.0.0.1:0',
          '--data',
          data,
        ],
      ],
      /listening on http:\/\/127\.0\.0\.1:(\d+) /,
    );
    return new Gate(command, data);
  }

  constructor(command, data) {
    this.#command = command;
    this.#data = data;
    this.port = Number(command.match[1]);
  }

  /** Resolves to what the command prints. */
  async run(...args) {
    return (await runPostern(...args, '--data', this.#data)).stdout.trim();
  }

  async status() {
    return JSON.parse(await this.run('status', '--json'));
  }

  /** How many requests have gone to the site through this lane. */
  async admitted(lane) {
    return (await this.status()).lanes[lane].admitted;
  }

  /** Resolves to how many requests went through the member lane during `action`. */
  async asMember(action) {
    const before = await this.admitted('member');
    await action();
    return (await this.admitted('member')) - before;
  }

  /** Resolves once the gate, which was calm, has engaged by itself. */
  async flood(target) {
    expect(await this.status()).toMatchObject({ mode: 'auto', engaged: false, challenges: 0 });
    this.#stopFlood = startFlood(this.port, target);
    await expect.poll(async () => (await this.status()).engaged, 'the gate engages').toBe(true);
  }

  /** The mode challenges by itself, so the flood ends. */
  async switchToSiege() {
    await this.run('mode', 'siege');
    this.#stopFlood();
  }

  /** Lets a pass lapse that nobody uses. */
  outlastPass() {
    return sleep((PASS_SECONDS + 1) * 1000);
  }

  /** Runs `action`. Before and after it, the gate must be engaged and challenge a stranger. */
  async whileEngaged(action) {
    await this.#expectEngaged();
    await action();
    await this.#expectEngaged();
  }

  async #expectEngaged() {
    const [status, stranger] = await Promise.all([this.status(), loadAsStranger(this.port, '/')]);
    expect(status).toMatchObject({ engaged: true });
    expect(stranger.statusCode, 'what a stranger gets').toBe(401);
    expect(stranger.headers['www-authenticate']).toMatch(/^PrivateToken /);
  }

  log() {
    return this.#command.output();
  }

  async stop() {
    this.#stopFlood();
    await this.#command.stop('SIGINT');
  }
}
