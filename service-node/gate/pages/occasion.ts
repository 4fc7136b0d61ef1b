/** Why a page is shown. It is all that a page knows of the request, and it fits in a link. */

import { GATE_PREFIX } from '../../../sdk-ts/wire/names.js';
import type { NextStep } from '../waiting/names.js';
import type { Key, Words } from './wording.js';

/** Shows a page again in another language. */
export const PAGE_ROUTE = `${GATE_PREFIX}page`;

/** A pass is wanted, in a flood or by a rule on a calm day. */
const CHALLENGES = ['flood', 'rule'] as const;
const TROUBLES = ['down', 'slow', 'full', 'failed'] as const;
export type Trouble = (typeof TROUBLES)[number];

/**
 * What was refused: a plain navigation, or a form. A form may come from another site, or not show
 * where it comes from, and the site may have got it before the trouble began.
 */
const KINDS = ['page', 'form', 'foreign-form', 'unsure-form', 'sent-form'] as const;
export type PageKind = (typeof KINDS)[number];

export interface Occasion {
  cause: (typeof CHALLENGES)[number] | Trouble;
  kind: PageKind;
  nextStep: NextStep;
}

export function isTrouble(cause: Occasion['cause']): cause is Trouble {
  return cause !== 'flood' && cause !== 'rule';
}

export function queryFor({ cause, kind, nextStep }: Occasion): string {
  return `cause=${cause}&kind=${kind}&then=${nextStep}`;
}

export function linkTo(occasion: Occasion): string {
  return `${PAGE_ROUTE}?${queryFor(occasion)}`;
}

export function occasionIn(query: URLSearchParams): Occasion | undefined {
  const cause = [...CHALLENGES, ...TROUBLES].find((it) => it === query.get('cause'));
  const kind = KINDS.find((it) => it === query.get('kind'));
  const forPage = query.get('then') === 'reload' ? 'reload' : 'refresh';
  return cause && kind && { cause, kind, nextStep: kind === 'page' ? forPage : 'resend' };
}

export function headingOf({ cause, kind }: Occasion, words: Words): [title: string, lead: string] {
  const say = (title: Key, ...lead: Key[]): [string, string] => [
    words[title],
    lead.map((key) => words[key]).join(' '),
  ];
  if (kind === 'page' || isTrouble(cause)) return say(`${cause}.title`, `${cause}.lead`);
  if (kind === 'foreign-form') return say('foreign.title', `foreign.${cause}`);
  return say('form.title', cause === 'rule' ? 'rule.lead' : 'form.flood', 'form.keep');
}
