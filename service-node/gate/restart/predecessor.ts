/** A successor's side of a restart. */

import { once } from 'node:events';
import { closeSync, existsSync, readdirSync, readlinkSync } from 'node:fs';
import { messageOf } from '../../../sdk-ts/errors.js';
import {
  type CarriedState,
  type FromPredecessor,
  type FromSuccessor,
  INHERITANCE_VARIABLE,
  type Inheritance,
} from './messages.js';

export interface Predecessor extends Inheritance {
  state(): Promise<CarriedState>;
  tellServing(): Promise<void>;
  tellFailure(error: unknown): Promise<void>;
}

/** Undefined unless another gate started this one. */
export function findPredecessor(): Predecessor | undefined {
  const text = process.env[INHERITANCE_VARIABLE];
  if (text === undefined || process.send === undefined) return undefined;
  delete process.env[INHERITANCE_VARIABLE];
  const inheritance: Inheritance = JSON.parse(text);
  closeInheritedStores();
  return {
    ...inheritance,
    async state() {
      const gone = once(process, 'disconnect').then(() => []);
      const answered = Promise.race([once(process, 'message'), gone]);
      const [answer]: FromPredecessor[] = (await tell({ type: 'state-wanted' }))
        ? await answered
        : [];
      if (answer === undefined) throw new Error('the old gate ended during the restart');
      return answer.state;
    },
    tellServing: async () => void (await tell({ type: 'serving' })),
    async tellFailure(error) {
      await tell({ type: 'failed', reason: messageOf(error) });
      if (process.connected) process.disconnect();
    },
  };
}

/** LMDB leaves its file open across an exec, so each gate would hold those of all before it. */
function closeInheritedStores(): void {
  const folder = '/proc/self/fd';
  for (const fd of existsSync(folder) ? readdirSync(folder) : []) {
    const link = `${folder}/${fd}`;
    // The listing's own descriptor has gone by now.
    if (existsSync(link) && /\.mdb( \(deleted\))?$/.test(readlinkSync(link))) closeSync(Number(fd));
  }
}

/** Resolves to whether the old gate was still there. */
function tell(message: FromSuccessor): Promise<boolean> {
  return new Promise((resolve) => process.send?.(message, (error: unknown) => resolve(!error)));
}
