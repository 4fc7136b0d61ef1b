/** A policy with no sockets, whose time and probes are in the test's hands. */

import { Balance } from '#service/gate/policy/balance.js';
import { Flow } from '#service/gate/policy/flow.js';
import { Policy, TICK_MS } from '#service/gate/policy/policy.js';
import { withDefaults } from '#service/gate/settings/schema.js';

export function holder(queueClass, tokens = 1) {
  return { queueClass, flow: new Flow(), balance: new Balance(tokens) };
}

/** `started` has the target of each request that went to the site. */
export function newPolicy(settings) {
  let now = 0;
  const stopwatch = () => now;
  const policy = new Policy(stopwatch, withDefaults({ mode: 'auto', ...settings }));
  const [started, probes] = [[], new Set()];
  policy.lanes.site.health.prober = (_path, done) => {
    probes.add(done);
    return () => probes.delete(done);
  };

  const enter = (target, demand) =>
    policy.enter({
      method: 'GET',
      target,
      hasBody: false,
      kind: 'fetch',
      circuit: new Flow(),
      rule: {},
      start: () => started.push(target),
      turnAway() {},
      cut() {},
      ...demand,
    });

  /** Each probe ends at once with `outcome`, unless that is `stalled`. */
  function elapse(ms, outcome = 'answered') {
    for (let left = ms; left > 0; left -= TICK_MS) {
      now += TICK_MS;
      policy.tick(3600);
      if (outcome === 'stalled') continue;
      for (const done of [...probes]) if (probes.delete(done)) done(outcome);
    }
  }
  return { policy, lanes: policy.lanes, stopwatch, started, enter, elapse };
}
