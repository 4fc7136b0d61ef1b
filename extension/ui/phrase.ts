/** What is to be said, apart from the language that it will be said in. */

import type english from '../_locales/en/messages.json';

type WithoutPlural<Name> = Name extends `${infer Stem}_${Intl.LDMLPluralRule}` ? Stem : Name;

export type MessageKey = WithoutPlural<keyof typeof english>;

export type Value =
  | number
  /** An address, a key or the like, which reads from left to right in every language. */
  | string
  /** An explanation that the SDK or a server gave. */
  | { english: string }
  | { seconds: number }
  | { secondsFromNow: number }
  | { unixTime: number };

export interface Phrase {
  key: MessageKey;
  /** By placeholder. `count` also picks the plural form. */
  values: Record<string, Value>;
}

export function phrase(key: MessageKey, values: Phrase['values'] = {}): Phrase {
  return { key, values };
}
