/** What a check-up is given, and what it finds. */

import type { PublisherSettings } from '../publisher/open.js';
import type { GateSettings } from '../settings/schema.js';

export type Plan = GateSettings & {
  /** The settings file, if it holds a password. */
  secretSettings?: Iterable<string>;
  torrc?: string | undefined;
  publishing?: PublisherSettings | undefined;
};

export interface Finding {
  /** Only `fail` makes the command fail. `skip` is something that could not be tested. */
  level: 'ok' | 'skip' | 'warn' | 'fail';
  text: string;
}

export const ok = (text: string): Finding => ({ level: 'ok', text });
export const skip = (text: string): Finding => ({ level: 'skip', text });
export const warn = (text: string, fix: string): Finding => withFix('warn', text, fix);
export const fail = (text: string, fix: string): Finding => withFix('fail', text, fix);

function withFix(level: Finding['level'], text: string, fix: string): Finding {
  return { level, text: `${text}. ${fix}` };
}
