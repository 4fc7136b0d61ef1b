/** A drill's plan and its report, in plain words. */

import { asciiExcerpt } from '../../../sdk-ts/common/text.js';
import { withDefaults } from '../settings/schema.js';
import { adviceFor } from './advice.js';
import { MAX_FLOOD_RATE, type Plan, RAMP, VISITORS } from './plan.js';
import {
  type Capacity,
  type Fault,
  type FloodResult,
  type Page,
  type Report,
  sum,
  type Visitors,
} from './report.js';
import { nameOf } from './target.js';
import {
  count,
  describeTrouble,
  duration,
  FLOOD_NAMES,
  listed,
  roughly,
  size,
  VISITOR_NAMES,
} from './wording.js';

const SLOW_RECOVERY_MS = 2000;
const LABEL_WIDTH = 20;
/** What a step usually takes: measuring a path, and a flood beyond its least length. */
const USUAL_SECONDS = { path: 6, overtime: 3 };
const NO_ADVICE = '  Nothing that this drill could find.';
const OVERLOADED = 'The drill itself was overloaded, so these waits may not be due to the site.';
const STARVED =
  'The drill was the limit for newcomers: this machine had less than a core for their puzzles.';

/** `source` is the settings file, if there is one. */
export function describePlan(plan: Plan, source: string | undefined): string[] {
  const { upstream, host, paths, floods, floodSeconds, connections, maxSeconds } = plan;
  const { mode, rules } = withDefaults(plan.settings);
  const usual =
    paths.length * USUAL_SECONDS.path + floods.length * (floodSeconds + USUAL_SECONDS.overtime);
  return [
    `This drill will overload ${nameOf(upstream)} on purpose. Real visitors will feel it: the site may be slow or fail for them, and a gate before it may engage.`,
    '',
    row(
      'Requests',
      `GET ${listed(paths)}, with Host: ${host}. The gate adds a few probes of its own, such as for /.`,
    ),
    row(
      'Gate',
      `A temporary one, in ${mode} mode with ${count(rules.length, 'rule')}${source ? `, as in ${source}` : ''}. A real one is left alone.`,
    ),
    row('First', `Up to ${RAMP.mostAtOnce} requests at once, to measure what the site can bear.`),
    row(
      'Then',
      `${count(floods.length, 'flood')} of up to ${count(MAX_FLOOD_RATE)} requests a second on ${connections} connections: ${listed(floods.map((kind) => FLOOD_NAMES[kind]))}.`,
    ),
    row(
      'Time',
      `About ${roughly(5 * Math.ceil(usual / 5))} s, and never over ${maxSeconds / 60} minutes. Ctrl-C stops it at once.`,
    ),
    '',
  ];
}

export function describeReport(report: Report): string[] {
  const { verdict, pages, faults, floods } = report;
  const advice = adviceFor(report).map((it) => `  - ${it}`);
  const section = (title: string, lines: string[]): string[] =>
    lines.length > 0 ? ['', title, ...lines] : [];
  return [
    summaryOf(report),
    ...section('What went wrong', faults.map(describeFault)),
    ...section('What the site can bear', [
      ...pages.flatMap(describePage),
      ...describeMachine(report),
    ]),
    ...floods.flatMap((it) => section(`Flood: ${FLOOD_NAMES[it.kind]}`, describeFlood(it, report))),
    ...section('What to change', advice.length > 0 || verdict !== 'held' ? advice : [NO_ADVICE]),
  ];
}

export function summaryOf({ verdict, floods, site, pages }: Report): string {
  const all = floods.flatMap(({ visitors }) => Object.values(visitors));
  const [served, tried] = [sum(all.map((it) => it.served)), sum(all.map((it) => it.tried))];
  const score = `${served} of ${tried} honest visitors got their page, in ${count(floods.length, 'flood')}`;
  const isUnfilled = pages.every(({ capacity }) => capacity?.limit === 'drill');
  const last = floods.at(-1);
  const load = last ? `the flood of ${FLOOD_NAMES[last.kind]}` : 'the first measurements';
  const partly = pages.length > 0 ? ' Only what it had finished is below.' : '';
  return {
    held: `The site stayed open: ${score}.${isUnfilled ? ' The drill was too weak to fill it.' : ''}`,
    'not-held': `Some visitors were shut out: ${score}.`,
    unsure: `No verdict: ${score}, but the drill itself was short of processor time when the others failed.`,
    'site-unusable': `No flood was sent: ${site} did not serve every path even when calm.`,
    'site-failed': `The site stopped serving during ${load}, and had not come back when the drill gave up.`,
    'is-gate': `No flood was sent: ${site} is a gate, or has one built in.`,
    stopped: `The drill was stopped.${partly}`,
    'out-of-time': `The drill reached its time limit.${partly}`,
  }[verdict];
}

function describeFault({ path, trouble, detail }: Fault): string {
  return `  A request for ${path} ${describeTrouble(trouble)}${detail ? ` (${asciiExcerpt(detail)})` : ''}.`;
}

function describePage({ asked, path, ms, bytes, token, capacity }: Page): string[] {
  const origin = asked === path ? '' : `, to which ${asked} redirects,`;
  const rule = { required: ' A rule requires a token for it.', exempt: ' A rule exempts it.' };
  return [
    `  ${path}${origin} is ${size(bytes)} and takes ${duration(ms)} alone.${token ? rule[token] : ''}`,
    ...(capacity ? [`    ${describeCapacity(capacity)}`] : []),
  ];
}

function describeMachine({ machine: { load, cores }, pages }: Report): string[] {
  if (load <= cores || pages.length === 0) return [];
  return [
    `  This machine was busy already, with a load of ${roughly(load)} on ${count(cores, 'core')}. The site may bear more when it is quiet.`,
  ];
}

function describeCapacity({ perSecond, atOnce, limit, trouble, steps }: Capacity): string {
  const rate = `${roughly(perSecond)} a second`;
  const most = steps.at(-1)?.atOnce;
  if (trouble !== undefined) {
    const failure = `ith ${most} at once, a request ${describeTrouble(trouble)}.`;
    return steps.length > 1
      ? `The site served up to ${rate}, but w${failure}`
      : `Not measured. W${failure}`;
  }
  if (limit === 'site')
    return `The site serves about ${rate}, working on ${atOnce} at once. More only queue.`;
  const cause =
    limit === 'drill' ? 'it ran out of processor time' : `it stopped at ${most} at once`;
  return `The site serves at least ${rate}. The drill was the limit, not the site: ${cause}.`;
}

function describeFlood(flood: FloodResult, { mode, pages }: Report): string[] {
  const { kind, ms, circuits, requests, site, engagedAfterMs, recoveredAfterMs = 0 } = flood;
  const flow = (total: number): string =>
    `${count(total, 'request')}, ${roughly((1000 * total) / ms)} a second`;
  const outcomes = Object.entries({
    'answered by the site': requests.answered,
    'answered with an error': requests.errors,
    challenged: requests.challenged,
    'refused as busy': requests.refused,
    'unable to reach the site': requests.down,
    'cut off': requests.cut,
    'still waiting at the end': requests.waiting,
  }).flatMap(([words, total]) => (total > 0 ? [`${count(total)} ${words}`] : []));
  const paid = kind === 'paying' ? ` It spent ${count(requests.tokensSpent, 'token')}.` : '';
  const engaged =
    engagedAfterMs === undefined ? 'Did not engage.' : `Engaged after ${duration(engagedAfterMs)}.`;
  const isSlowToRecover = recoveredAfterMs - sum(pages.map((it) => it.ms)) > SLOW_RECOVERY_MS;
  const after = isSlowToRecover
    ? ` It answered again ${duration(recoveredAfterMs)} after the flood.`
    : '';
  return [
    row(
      'Sent',
      `${flow(requests.sent)} for ${duration(ms)}, from ${count(circuits, 'circuit')}: ${listed(outcomes)}.${paid}`,
    ),
    row('The gate', mode === 'auto' ? engaged : `Was in ${mode} mode.`),
    row('Reached the site', `${flow(site.requests)}, at most ${site.mostAtOnce} at once.${after}`),
    ...VISITORS.map((it) => row(VISITOR_NAMES[it], describeVisitors(flood.visitors[it]))),
    ...(flood.wasDrillOverloaded ? [row('Caution', OVERLOADED)] : []),
    ...(flood.wasSolverStarved ? [row('Caution', STARVED)] : []),
  ];
}

function describeVisitors({ tried, served, challenged, waitMs, notServed }: Visitors): string {
  const [usual, longest] = waitMs ? [duration(waitMs.median), duration(waitMs.longest)] : [];
  const wait = usual === longest ? `, in ${usual}` : `, in ${usual} (at worst ${longest})`;
  const misses = [...new Set(notServed.map(({ trouble }) => trouble))].map((trouble) => {
    const times = notServed.filter((it) => it.trouble === trouble).map(({ afterMs }) => afterMs);
    return ` ${times.length} ${describeTrouble(trouble)}, after ${times.length > 1 ? 'up to ' : ''}${duration(Math.max(...times))}.`;
  });
  const unasked = challenged === 0 && served > 0 ? ', with no challenge' : '';
  return `${served} of ${tried} served${waitMs ? wait : ''}${unasked}.${misses.join('')}`;
}

/** A tab marks where the lines of a long row should begin. */
function row(label: string, text: string): string {
  return `  ${label.padEnd(LABEL_WIDTH)}\t${text}`;
}
