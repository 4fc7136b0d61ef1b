/** Carries out `postern restart`, one at a time. */

import { messageOf } from '../../../sdk-ts/errors.js';
import { say } from '../../common/log.js';
import type { Started, Surroundings } from '../start.js';
import { stateOf } from './carried-state.js';
import { followSupervisor, supervise } from './link.js';
import type { Program } from './messages.js';
import { startSuccessor } from './successor.js';

interface Replaced {
  /** Only in the first process: the exit status of whichever gate serves last. */
  lastStatus: Promise<number | undefined> | undefined;
}

export class Restarter {
  #onReplaced = (_replaced: Replaced): void => {};
  /** Resolves when a successor serves. */
  readonly replaced = new Promise<Replaced>((resolve) => {
    this.#onReplaced = resolve;
  });
  readonly #surroundings: Surroundings;
  /** Undefined while the gate starts or restarts. */
  #started: Started | undefined;
  #leaveLink: (() => void) | undefined;

  constructor(surroundings: Surroundings) {
    this.#surroundings = surroundings;
  }

  /** The gate serves. If it is a successor, the old gate may now go. */
  async allow(started: Started): Promise<void> {
    this.#started = started;
    const { predecessor, signals } = this.#surroundings;
    if (predecessor === undefined) return;
    this.#leaveLink = followSupervisor(predecessor.link, signals);
    await predecessor.tellServing();
  }

  /** If it rejects, this gate serves on. */
  readonly restart = async (program: Program): Promise<void> => {
    const { predecessor, signals, atExit } = this.#surroundings;
    const started = this.#started;
    if (signals.stop.aborted) throw new Error('the gate is stopping');
    if (started === undefined) throw new Error('the gate is starting or restarting already');
    this.#started = undefined;
    const { hangUps } = signals;
    const { link, reload } = await startSuccessor({
      program,
      sockets: started.sockets.open,
      link: predecessor?.link,
      tor: started.listeners.ownTor?.running,
      state: () => stateOf(started.gate),
      signal: signals.stop,
    }).catch((error: unknown) => {
      this.#started = started;
      const failure = `the old gate serves on, since the new one failed: ${messageOf(error)}`;
      say(failure);
      throw new Error(failure);
    });
    started.leaveFiles();
    this.#leaveLink?.();
    signals.onHangUp(undefined);
    // It may have read the settings before they were changed.
    if (signals.hangUps > hangUps) reload();
    for (const end of link ? Object.values(link) : []) atExit.defer(() => end.destroy());
    const lastStatus = link && supervise(link, signals, started.gate.settings.drainSeconds);
    // After the command has had its answer.
    setImmediate(this.#onReplaced, { lastStatus });
  };
}
