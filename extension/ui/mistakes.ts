/** Says what is wrong with something that the visitor typed. */

import { hasCode, messageOf } from '../../sdk-ts/errors.js';
import { type Phrase, phrase } from './phrase.js';

export class Mistake extends Error {
  readonly phrases: Phrase[];

  constructor(...phrases: Phrase[]) {
    super(phrases[0]?.key);
    this.phrases = phrases;
  }
}

/** The SDK explains in English. That follows our own words, wherever it may add to them. */
export function explain(error: unknown): Phrase[] {
  if (error instanceof Mistake) return error.phrases;
  const english = messageOf(error);
  const detail = phrase('technicalDetail', { detail: { english } });
  if (!hasCode(error, 'invalid-address')) return [detail];
  // These have the same code, so only the words tell them apart.
  if (english.includes('v2 onion')) return [phrase('addressOld')];
  if (english.includes('checksum')) return [phrase('addressTypo')];
  const general = phrase('addressNotOnion');
  return english.startsWith('that is not an onion address') ? [general] : [general, detail];
}
