/** What is happening, in words. The command, the live page and the metrics all take it from here. */

import type { Problem } from '../monitor/check.js';
import type { FloodSummary } from '../monitor/floods.js';
import type { SiteState } from '../monitor/site-check.js';
import { CAUSES, formatTime } from '../monitor/words.js';
import type { AlarmCause } from '../policy/alarm.js';
import type { Mode } from '../policy/policy.js';

/** The most urgent first. */
export const STATES = [
  'site-down',
  'store-failed',
  'draining',
  'engaged',
  'siege',
  'open',
  'calm',
] as const;

interface Finding {
  state: (typeof STATES)[number];
  headline: string;
  text: string;
  since: string | null;
}

export interface Verdict extends Finding {
  /** What else is true, in sentences. */
  notes: string[];
}

export interface Situation {
  mode: Mode;
  modeSince: string;
  alarm: { since: string; cause: AlarmCause } | undefined;
  flood: FloodSummary | undefined;
  isDraining: boolean;
  site: SiteState;
  siteProblem: Problem | undefined;
  siteFault: string | undefined;
  /** Requests a second. Static files do not count as answered. */
  siteRates: { answered: number; failed: number };
  storeProblem: Problem | undefined;
}

const DRAINING: Finding = {
  state: 'draining',
  headline: 'Draining',
  text: 'The gate is finishing its open requests, and will then stop.',
  since: null,
};

const SITE_NOTES: Partial<Record<SiteState, string>> = {
  unseen:
    'With --check only your front server reaches the site, so the gate cannot tell if it is up.',
  unknown: "The site has not yet answered a visitor or the gate's own check.",
};

export function judge(situation: Situation): Verdict {
  const { siteProblem, storeProblem, isDraining } = situation;
  const admission = ofAdmission(situation);
  const [first = admission, ...others] = [
    ...(siteProblem ? [siteDown(siteProblem)] : []),
    ...(storeProblem ? [storeFailed(storeProblem)] : []),
    ...(isDraining ? [DRAINING] : []),
    ...(admission.state === 'calm' ? [] : [admission]),
  ];
  const notes = others.map(({ headline, text }) => `${headline}. ${text}`);
  return { ...first, notes: [...notes, ...notesOnSite(situation)] };
}

function siteDown({ since, reason }: Problem): Finding {
  const text = `The gate is running, but the site behind it is not serving: ${reason}. First seen at ${formatTime(since)}.`;
  return { state: 'site-down', headline: 'The site is down', text, since };
}

function storeFailed({ since, reason }: Problem): Finding {
  const text = `Tokens and work that cannot be recorded are refused. First seen at ${formatTime(since)}: ${reason}.`;
  return { state: 'store-failed', headline: 'The store cannot write', text, since };
}

function ofAdmission({ mode, modeSince, alarm, flood }: Situation): Finding {
  const since = `Since ${formatTime(modeSince)}`;
  const began = flood && formatTime(flood.began);
  if (mode === 'open') {
    const text = `${since}, everything goes straight to the site. The gate will not act on a flood until you run "postern mode auto".`;
    return { state: 'open', headline: 'Open mode', text, since: modeSince };
  }
  if (mode === 'siege') {
    const load = began ? `A flood began at ${began}.` : 'There is no sign of a flood.';
    const text = `${since}, the gate is set to challenge everyone without a pass. ${load}`;
    return {
      state: 'siege',
      headline: flood ? 'Under siege' : 'Siege mode',
      text,
      since: modeSince,
    };
  }
  if (alarm) {
    const text = `Since ${formatTime(alarm.since)}, because ${CAUSES[alarm.cause]}. Browsers without a pass are challenged until the load has passed.`;
    return { state: 'engaged', headline: 'Engaged', text, since: alarm.since };
  }
  const refusing = began
    ? ` It has refused many requests since ${began}, but the site has room.`
    : '';
  const text = `The gate is not engaged. It engages by itself in a flood.${refusing}`;
  return { state: 'calm', headline: 'Calm', text, since: null };
}

function notesOnSite({ site, siteFault, siteRates: { answered, failed } }: Situation): string[] {
  if (site === 'up' && siteFault) {
    return [`The site answers some visitors, but the gate's last check failed: ${siteFault}.`];
  }
  if (site === 'up' && failed > answered) {
    return ['The site is up, but most requests to it, static files aside, have lately failed.'];
  }
  const note = SITE_NOTES[site];
  return note ? [note] : [];
}
