/** Applies settings that have been read again to a gate that is running. */

import { messageOf } from '../../sdk-ts/errors.js';
import { say } from '../cli/terminal.js';
import type { Core } from './core.js';
import { type Given, keyOf, NAMES, type Name, SETTINGS, USUAL } from './settings/schema.js';

const LIVE = NAMES.filter((name) => SETTINGS[name].isLive);
const FIXED = NAMES.filter((name) => !SETTINGS[name].isLive);

export class Reloader {
  /** The last that were right. Only the live ones among them are in force. */
  latest: Given;
  readonly #atStart: Given;
  readonly #core: Core;

  constructor(core: Core, atStart: Given) {
    this.#core = core;
    this.#atStart = atStart;
    this.latest = atStart;
  }

  async reload(read: () => Promise<Given>): Promise<void> {
    const next = await read().catch((error: unknown) => {
      say(`keeping the old settings: ${messageOf(error)}`);
    });
    if (next === undefined) return;

    const changed = differing([...LIVE, 'rules' as const], this.latest, next);
    const live = [...LIVE, 'rules' as const].map((name) => [name, next[name]]);
    this.#core.reconfigure(Object.fromEntries(live));
    // Otherwise a reload would undo `postern mode siege` in the middle of a flood.
    if (changed.includes('mode')) this.#core.policy.mode = next.mode ?? USUAL.mode;
    this.latest = next;

    const held = differing(FIXED, this.#atStart, next).map(keyOf);
    const keys = changed.map((name) => (name === 'rules' ? name : keyOf(name)));
    const restart = held.length > 0 ? `; restart the gate to change ${held.join(', ')}` : '';
    say(`reloaded the settings, and changed ${keys.join(', ') || 'nothing'}${restart}`);
  }
}

function differing<Key extends Name | 'rules'>(names: Key[], a: Given, b: Given): Key[] {
  const shown = (given: Given, name: Key): string =>
    JSON.stringify({ ...USUAL, ...given }[name] ?? false);
  return names.filter((name) => shown(a, name) !== shown(b, name));
}
