/** What a gate has only in memory, and a successor needs if a restart is to cost visitors nothing. */

import type { Core } from '../core.js';
import type { CarriedState } from './messages.js';

export function stateOf({ passes, policy }: Core): CarriedState {
  return { passes: passes.records(), alarm: policy.alarm?.cause, demand: policy.market.demand };
}

export function takeState({ passes, policy }: Core, state: CarriedState): void {
  for (const record of state.passes) passes.restore(record);
  if (state.alarm) policy.raiseAlarm(state.alarm);
  policy.market.addDemand(state.demand);
}
