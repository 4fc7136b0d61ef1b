/** What a gate has only in memory, and a successor needs if a restart is to cost visitors nothing. */

import type { Core } from '../core.js';
import type { CarriedState } from './messages.js';

export function stateOf({ passes, policy, settings }: Core): CarriedState {
  return {
    passes: passes.records(),
    alarm: policy.alarm?.cause,
    demand: policy.market.demand,
    mode: policy.mode,
    modeSetting: settings.mode,
  };
}

export function takeState({ passes, policy, settings }: Core, state: CarriedState): void {
  for (const record of state.passes) passes.restore(record);
  if (state.modeSetting === settings.mode) policy.mode = state.mode;
  if (state.alarm) policy.raiseAlarm(state.alarm);
  policy.market.addDemand(state.demand);
}
