/** What a gate has only in memory, and a successor needs if a restart is to cost visitors nothing. */

import type { Core } from '../core.js';
import type { CarriedState } from './messages.js';

export function stateOf({ passes }: Core): CarriedState {
  return { passes: passes.records() };
}

export function takeState({ passes }: Core, state: CarriedState): void {
  for (const record of state.passes) passes.restore(record);
}
