/** Applies the settings file again, at SIGHUP. */

import { messageOf } from '../../sdk-ts/errors.js';
import { say } from '../common/log.js';
import type { KeptMode } from './kept-mode.js';
import type { Listeners } from './listeners.js';
import type { Gate } from './reverse-proxy.js';
import {
  type GateSettings,
  type GivenSettings,
  keyOf,
  LIVE,
  NAMES,
  withDefaults,
} from './settings/schema.js';

/** Gives the settings as they are now. */
export type ReadSettings = () => Promise<GateSettings>;

interface ReloadDeps {
  gate: Gate;
  listeners: Pick<Listeners, 'certificate'>;
  keptMode: KeptMode;
  read: ReadSettings;
}

/** The function that it returns logs what changed, and what needs a restart. */
export function createReload(deps: ReloadDeps, atStart: GivenSettings): () => Promise<void> {
  const { gate, listeners, keptMode, read } = deps;
  const listed = (names: typeof LIVE): string => names.map(keyOf).join(', ');
  let latest = atStart;

  async function apply(next: GivenSettings): Promise<void> {
    const differs = (from: GivenSettings) => (name: (typeof LIVE)[number]) =>
      JSON.stringify(withDefaults(from)[name] ?? false) !==
      JSON.stringify(withDefaults(next)[name] ?? false);
    const changed = LIVE.filter(differs(latest));
    const held = NAMES.filter((name) => !LIVE.includes(name)).filter(differs(atStart));
    gate.reconfigure(next);
    latest = next;
    // Otherwise a reload would undo `postern mode siege` in the middle of a flood.
    if (changed.includes('mode')) {
      const { mode } = gate.settings;
      gate.policy.mode = mode;
      await keptMode.save(mode, mode);
    }
    const restart = held.length > 0 ? `; restart the gate to change ${listed(held)}` : '';
    say(`reloaded the settings, and changed ${listed(changed) || 'nothing'}${restart}`);
  }

  return async () => {
    await listeners.certificate?.reload().then(
      () => say('reloaded the certificate'),
      (error) => say(`keeping the old certificate: ${messageOf(error)}`),
    );
    await read().then(apply, (error) => say(`keeping the old settings: ${messageOf(error)}`));
  };
}
