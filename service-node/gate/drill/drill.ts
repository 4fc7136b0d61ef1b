/** A drill from start to end: look at the site, measure it, flood it, and take everything down. */

import { availableParallelism, loadavg } from 'node:os';
import { Cleanup } from '../../common/lifecycle.js';
import type { Log } from '../../common/log.js';
import { withDefaults } from '../settings/schema.js';
import { Clients } from './clients.js';
import type { FloodKind, Plan } from './plan.js';
import { rehearse } from './rehearsal.js';
import { type Findings, judge, type MeasuredPage, type Report, type Verdict } from './report.js';
import { SiteMeter } from './site-meter.js';
import { Survey } from './survey.js';
import { checkTarget, nameOf, withoutName } from './target.js';
import { openTemporaryGate, type TemporaryGate } from './temporary-gate.js';
import { FLOOD_NAMES } from './wording.js';

/** At `stop` it ends at once, and reports the parts that it had finished. */
export async function runDrill(plan: Plan, stop: AbortSignal, progress: Log): Promise<Report> {
  checkTarget(plan.upstream);
  const { mode, maxInFlight } = withDefaults(plan.settings);
  const about = { site: nameOf(plan.upstream), host: plan.host, mode, maxInFlight };
  const machine = { load: loadavg()[0] ?? 0, cores: availableParallelism() };
  const findings: Findings = { ...about, machine, pages: [], floods: [], faults: [] };
  const cleanup = new Cleanup();
  const overdue = new AbortController();
  cleanup.every(1000 * plan.maxSeconds, () => overdue.abort());
  const signal = AbortSignal.any([stop, overdue.signal]);
  try {
    const verdict = await conduct(plan, findings, await setUp(plan, signal, cleanup), progress);
    return { verdict, ...findings };
  } catch (error) {
    if (!signal.aborted) throw error;
    return { verdict: stop.aborted ? 'stopped' : 'out-of-time', ...findings };
  } finally {
    await cleanup.run();
  }
}

interface Stage {
  survey: Survey;
  /** One for each flood, since a gate that is still engaged would make the next look harmless. */
  gates: Map<FloodKind, TemporaryGate>;
  clients: Clients;
  meter: SiteMeter;
}

/** Every gate is opened first, so that no scratch folder exists once requests are being sent. */
async function setUp(plan: Plan, signal: AbortSignal, cleanup: Cleanup): Promise<Stage> {
  const upstream = await withoutName(plan.upstream);
  const open = async (changes: Plan['settings'] = {}): Promise<TemporaryGate> => {
    signal.throwIfAborted();
    const settings = { ...plan.settings, ...changes };
    return cleanup.use(await openTemporaryGate(upstream, plan.host, settings));
  };
  const openMode = await open({ mode: 'open' });
  const gates = new Map<FloodKind, TemporaryGate>();
  for (const kind of plan.floods) gates.set(kind, await open());
  const meter = cleanup.use(new SiteMeter());
  const clients = cleanup.use(new Clients(signal));
  return { survey: new Survey(plan, openMode, clients), gates, clients, meter };
}

async function conduct(
  plan: Plan,
  findings: Findings,
  { survey, gates, clients, meter }: Stage,
  progress: Log,
): Promise<Verdict> {
  const { faults, floods } = findings;
  progress('looking at the site');
  for (const path of plan.paths) {
    const found = await survey.look(path);
    if (meter.hasMetGate) return 'is-gate';
    if ('trouble' in found) faults.push(found);
    else if (findings.pages.every((it) => it.path !== found.path)) findings.pages.push(found);
  }
  if (faults.length > 0) return 'site-unusable';

  const recovers = async (): Promise<boolean> => {
    const fault = await survey.recovery(findings.pages);
    if (fault) faults.push(fault);
    return fault === undefined;
  };
  const pages: MeasuredPage[] = [];
  for (const page of findings.pages) {
    progress(`measuring ${page.path}`);
    pages.push(Object.assign(page, { capacity: await survey.capacity(page) }));
    if (!(await recovers())) return 'site-failed';
  }

  for (const [kind, gate] of gates) {
    progress(`flood ${floods.length + 1} of ${gates.size}: ${FLOOD_NAMES[kind]}`);
    const flood = await rehearse(kind, { plan, pages, gate, clients, meter });
    floods.push(flood);
    const endedAt = performance.now();
    await gate.close();
    if (!(await recovers())) return 'site-failed';
    flood.recoveredAfterMs = performance.now() - endedAt;
  }
  return judge(floods);
}
