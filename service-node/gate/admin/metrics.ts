/** A status in Prometheus's text format. */

import { Counter, Gauge, Registry } from 'prom-client';
import { LANES } from '../policy/classes.js';
import { MODES } from '../policy/policy.js';
import type { LaneStatus, Status } from './status.js';
import { STATES } from './verdict.js';

export const METRICS_TYPE = Registry.PROMETHEUS_CONTENT_TYPE;

/** One number, or a label and a number for each of its values. Undefined leaves the metric out. */
type Reading = undefined | number | [label: string, values: Record<string, number>];
type Metric = [name: string, help: string, reading: Reading];

export function formatMetrics(status: Status): Promise<string> {
  // A new registry for each scrape, since the gate holds the counts.
  const registry = new Registry();
  for (const [name, help, reading] of metricsOf(status)) {
    if (reading === undefined) continue;
    const labelNames = typeof reading === 'number' ? [] : [reading[0]];
    const config = { name: `postern_${name}`, help, labelNames, registers: [registry] };
    const metric = name.endsWith('_total') ? new Counter(config) : new Gauge(config);
    if (typeof reading === 'number') metric.inc(reading);
    else for (const [label, value] of Object.entries(reading[1])) metric.labels(label).inc(value);
  }
  return registry.metrics();
}

function metricsOf(status: Status): Metric[] {
  const byLane = (field: keyof LaneStatus, divisor = 1): Reading => [
    'lane',
    Object.fromEntries(LANES.map((lane) => [lane, status.lanes[lane][field] / divisor])),
  ];
  const modes = Object.fromEntries(MODES.map((mode) => [mode, Number(mode === status.mode)]));
  const { site, slowTransfers, rationRefusals } = status;
  const { seen = 0, ...verdicts } = status.introductions;
  const states = Object.fromEntries(STATES.map((it) => [it, Number(it === status.verdict.state)]));
  const { withScript, withoutScript } = status.newcomerWait;
  const waits = { yes: withScript ?? Infinity, no: withoutScript ?? Infinity };
  const isUp = { up: 1, down: 0, unknown: undefined, unseen: undefined }[site.state];
  const outcomes: Reading = ['outcome', { served: site.answered, failed: site.failed }];
  return [
    ['verdict', '1 for the verdict that the status leads with.', ['state', states]],
    ['site_up', '1 if the site answers and 0 if it is down. Absent if not known.', isUp],
    ['store_writable', '1 while the store can write.', Number(status.store.writes)],
    ['flood', '1 during a flood, in auto or siege mode.', Number(status.flood !== null)],
    ['floods_total', 'Floods that have begun.', status.floods],
    ['newcomer_wait_seconds', "A newcomer's expected wait.", ['script', waits]],
    ['line_waiting', 'Visitors in the waiting line.', status.line.waiting],
    ['line_admitted_total', 'Passes given for waiting.', status.line.admitted],
    ['requests_total', 'Requests that have come to the gate.', status.requests],
    ['site_requests_total', 'Requests to the site, by how they ended.', outcomes],
    ['start_time_seconds', 'When the gate started.', Date.parse(status.startedAt) / 1000],
    ['mode', '1 for the mode that the gate is in.', ['mode', modes]],
    ['engaged', '1 while requests without a pass are challenged.', Number(status.engaged)],
    ['in_flight_limit', 'Requests that may be at the site at once.', status.limit.value],
    ['site_strained', '1 while the site has lately been full.', Number(site.strained)],
    ['site_open', 'Requests that are open at the site, polls and streams too.', site.open],
    ['site_probes_total', "The gate's own requests to the site.", site.probes],
    ['taken_back_total', 'Open requests that were ended to make room.', site.takenBack],
    ['tokens_for_page', 'What a new pass needs for an ordinary page.', status.tokensForPage],
    ['price', 'The effort that one work token costs.', status.price.value],
    ['lane_admitted_total', 'Requests sent on to the site.', byLane('admitted')],
    ['lane_turned_away_total', 'Requests refused by a full or slow queue.', byLane('turnedAway')],
    ['lane_waiting', 'Requests in the queue.', byLane('waiting')],
    ['lane_in_flight', 'Requests at the site that count against the limit.', byLane('inFlight')],
    ['lane_queue_delay_seconds', 'The wait of the oldest in the queue.', byLane('delayMs', 1000)],
    ['challenges_total', 'Refusals that asked for a token.', status.challenges],
    ['refusals_total', 'Refusals, by their Postern-Refusal code.', ['reason', status.refusals]],
    ['tokens_spent_total', 'Tokens accepted.', ['class', status.tokensSpent]],
    ['ration_refusals_total', 'Work that a ration had no room for.', ['ration', rationRefusals]],
    ['passes', 'Passes that have a balance here.', status.passes],
    ['slow_transfers', 'Transfers that have filled their buffers.', slowTransfers.open],
    ['slow_transfers_cut_off_total', 'Slow transfers ended to make room.', slowTransfers.cutOff],
    ['circuits_closed_total', 'Circuits closed through the control port.', status.circuitsClosed],
    ['introductions_total', 'Introductions that a patched tor has had.', seen],
    ['introduction_tokens_total', 'Tokens shown in introductions.', ['verdict', verdicts]],
    ['resident_memory_bytes', "The process's resident memory.", status.memoryBytes],
  ];
}
