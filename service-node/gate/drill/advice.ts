/** What to change. Each piece of advice follows from something that the drill measured. */

import type { Trouble } from './load/page.js';
import {
  type Fault,
  type FloodResult,
  isSiteError,
  type Page,
  type Report,
  sureMissesIn,
} from './report.js';
import { count, describeTrouble, duration, FLOOD_NAMES, listed, roughly, size } from './wording.js';

/** A page is costly if the site serves fewer a second, or a tenth as many as of another. */
const COSTLY = { perSecond: 10, ratio: 10 };
/** So few that a handful of requests can take them all. */
const FEW_WORKERS = 2;
/** A response that is smaller is likely to fit in the sockets' buffers. */
const BUFFERED_BYTES = 4e6;
const SLOW_HOLDER_MS = 3000;
/** For the gate to engage. */
const LATE_MS = 6000;
/** What rate limiters answer. */
const REFUSING: Trouble[] = [403, 429, 503];
const LIFT_LIMIT =
  'If that is a limit for each address, lift it: behind tor, all visitors have one address.';

/** By the line that the gate logs. */
const UNREACHABLE: [RegExp, string][] = [
  [
    /certificate/,
    "Give --site the certificate's name, and name any private authority in NODE_EXTRA_CA_CERTS.",
  ],
  [/EACCES/, "Run the drill as a user who may open the site's socket."],
  [
    /TLS|response|ECONNRESET/,
    "See that --upstream is the site's own port, with the right one of http and https.",
  ],
];

export function adviceFor(report: Report): string[] {
  const { verdict, faults, pages } = report;
  if (verdict === 'is-gate') return ["Give --upstream the site's own address, behind that gate."];
  if (verdict === 'site-unusable') return [...new Set(faults.map(onFault))];
  if (verdict === 'site-failed') {
    return ['See that the site is running now, and read its log for why it stopped answering.'];
  }
  return [
    ...onSettings(report),
    ...pages.flatMap(onErrors),
    ...onCosts(report),
    ...onVisitors(report),
    ...onCoverage(report),
  ];
}

function onFault({ trouble, detail = '' }: Fault): string {
  if (trouble === 'site-down') {
    const [, advice] = UNREACHABLE.find(([sign]) => sign.test(detail)) ?? [];
    return advice ?? 'Start the site, or correct --upstream.';
  }
  if (trouble === 'no-answer' || trouble === 'site-slow') {
    return 'See whether the site hangs or is overloaded already, or name a quicker --path.';
  }
  if (trouble === 'unfinished' || trouble === 'too-long') {
    return 'Name another --path: a stream or a huge download cannot be timed.';
  }
  if (trouble === 'redirect-away') {
    return "If the redirect leads to the site's own name, give that with --site. Otherwise name another --path.";
  }
  if (trouble === 'redirect-loop') {
    return 'Name another --path. If the site insists on https, give --upstream its https address.';
  }
  // The drill's first few loads come in a row, which is enough for a strict limiter.
  if (trouble === 429 || trouble === 503) {
    return `The site refused one of a few requests in a row. ${LIFT_LIMIT} Otherwise read the site's log.`;
  }
  if (trouble === 'cut-off' || (typeof trouble === 'number' && trouble >= 500)) {
    return "Read the site's log: it fails with no load from the drill.";
  }
  return 'Name a --path that needs no login, and give --site if the site goes by its name.';
}

function onSettings({ mode, maxInFlight, pages, floods }: Report): string[] {
  const advice: string[] = [];
  if (mode === 'open' && floods.length > 0) {
    advice.push('In open mode the gate holds nothing back. Set mode = "auto" to protect the site.');
  }
  const wanted = pages.find(({ capacity }) => (capacity?.atOnce ?? 0) > 2 * (maxInFlight ?? 1e9));
  if (wanted?.capacity) {
    advice.push(
      `max-in-flight is ${maxInFlight}, but the site worked on ${wanted.capacity.atOnce} requests for ${wanted.path} at once. Raise it, or remove it and let the gate find the limit.`,
    );
  }
  return advice;
}

function onErrors({ path, capacity }: Page): string[] {
  const { trouble, steps = [] } = capacity ?? {};
  if (trouble === undefined) return [];
  const advice = REFUSING.includes(trouble) ? LIFT_LIMIT : "Read the site's log.";
  return [
    `With ${steps.at(-1)?.atOnce} at once, a request for ${path} ${describeTrouble(trouble)}. ${advice}`,
  ];
}

function onCosts({ pages, floods }: Report): string[] {
  if (floods.length === 0) return [];
  const measured = pages.flatMap(({ capacity, ...page }) =>
    capacity ? [{ ...page, ...capacity }] : [],
  );
  const fastest = Math.max(...measured.map(({ perSecond }) => perSecond));
  const filled = measured.filter(({ limit }) => limit === 'site');
  const costly = filled.filter(
    ({ perSecond }) => perSecond < Math.max(COSTLY.perSecond, fastest / COSTLY.ratio),
  );
  const advice = filled.flatMap((page) => {
    const { path, ms, token, perSecond } = page;
    const cost = `Requests for ${path} fill the site at ${roughly(perSecond)} a second`;
    const [bare] = path.split('?');
    if (token === 'exempt') {
      return [`${cost}, and a rule exempts it, so no flood of it is challenged. Narrow that rule.`];
    }
    if (token === 'required' || !costly.includes(page)) return [];
    if (bare === '/') return [`${cost}. Cache it, or make it quicker than ${duration(ms)}.`];
    return [
      `${cost}. Cache it, or challenge its visitors on calm days too: add a [[rule]] with path = ${JSON.stringify(bare)} and token = "required".`,
    ];
  });
  const atOnce = Math.max(...costly.map((page) => page.atOnce));
  if (costly.length > 0 && atOnce <= FEW_WORKERS) {
    advice.push(
      `The site works on only ${count(atOnce, 'costly request')} at once. If it has cores to spare, give it more workers: a gate cannot take back one that has begun.`,
    );
  }
  return advice;
}

function onVisitors({ floods, mode, pages }: Report): string[] {
  const during = (test: (flood: FloodResult) => boolean, advice: string): string[] => {
    const names = floods.filter(test).map(({ kind }) => FLOOD_NAMES[kind]);
    return names.length > 0 ? [`Against ${listed(names)}, ${advice}`] : [];
  };
  const met = (flood: FloodResult, ...troubles: Trouble[]): boolean =>
    sureMissesIn(flood).some(({ trouble }) => troubles.includes(trouble));
  const slowMs = SLOW_HOLDER_MS + Math.max(...pages.map(({ ms }) => ms));
  const isSlow = (flood: FloodResult): boolean =>
    met(flood, 'no-answer', 'unfinished', 'busy', 'site-slow') ||
    (!flood.wasDrillOverloaded && (flood.visitors.holder.waitMs?.median ?? 0) > slowMs);
  const isHeld = ({ kind }: FloodResult): boolean =>
    kind === 'readers' && largestOf(pages) >= BUFFERED_BYTES;
  const isLate = ({ engagedAfterMs = Infinity }: FloodResult): boolean => engagedAfterMs > LATE_MS;

  const failing = during(
    (flood) =>
      flood.requests.down > 0 || sureMissesIn(flood).some(({ trouble }) => isSiteError(trouble)),
    'the site gave errors or stopped answering. Read its log.',
  );
  if (mode === 'open') return failing;
  return [
    ...failing,
    ...during(
      (flood) => mode === 'auto' && flood.engagedAfterMs === undefined && met(flood, 429, 503),
      `the site refused visitors but not the gate's probes, so the gate did not engage. ${LIFT_LIMIT} Otherwise use siege mode. To rehearse that, add --mode siege.`,
    ),
    ...during(
      (flood) => isSlow(flood) && isHeld(flood),
      'visitors were kept waiting. Let a front server such as nginx send large responses.',
    ),
    ...during(
      (flood) => isSlow(flood) && !isHeld(flood) && isLate(flood),
      'visitors queued with the flood, since the gate engaged late or never. In an attack, set siege mode. To rehearse that, add --mode siege.',
    ),
    ...during(
      (flood) => isSlow(flood) && !isHeld(flood) && !isLate(flood),
      'visitors were kept waiting although the gate had engaged. Give the site more workers, or its slow pages a time limit. A drill with --seconds 30 shows whether the wait lasts.',
    ),
    ...during(
      (flood) => met(flood, 'cut-off'),
      "visitors were cut off. The gate does that to strangers when the site stalls. If the site's log shows no fault, give it more workers.",
    ),
    ...during(
      (flood) => met(flood, 'working', 'out-of-tokens', 'challenged'),
      'a page cost more work than visitors could pay in time. Lower price or price-floor if you have raised it. A quicker site is cheaper too, and members do no work.',
    ),
    ...during(
      (flood) => met(flood, 'in-line'),
      'the waiting line was too slow for visitors without script. It moves as fast as the site has room, so make the site quicker, or give regular visitors a login or an access key.',
    ),
  ];
}

function largestOf(pages: Page[]): number {
  return Math.max(0, ...pages.map(({ bytes }) => bytes));
}

/** What this drill could not show. */
function onCoverage({ floods, pages, mode, verdict }: Report): string[] {
  const advice: string[] = [];
  if (verdict === 'unsure') advice.push('Run the drill again when this machine has less to do.');
  const heavy = floods.filter(({ kind }) => kind !== 'readers');
  const wasIdle = ({ engagedAfterMs, requests }: FloodResult): boolean =>
    engagedAfterMs === undefined && requests.challenged === 0;
  const isCheap = pages.every(({ capacity }) => capacity?.limit !== 'site');
  if (mode === 'auto' && heavy.length > 0 && heavy.every(wasIdle) && verdict === 'held') {
    advice.push(
      `The gate never had to engage, so this shows ${isCheap ? 'only that these paths are cheap' : 'little about it'}. An attacker will pick the costliest page, such as a search: name that with --path.`,
    );
  }
  const largest = largestOf(pages);
  if (floods.some(({ kind }) => kind === 'readers') && largest < BUFFERED_BYTES) {
    advice.push(
      `Slow readers had only ${size(largest)} to read, which buffers can swallow. If the site has large downloads, name one with --path.`,
    );
  }
  return advice;
}
