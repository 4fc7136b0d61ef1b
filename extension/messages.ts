/** What the popup and the options page say to the background page, and what they are told. */

import type { ErrorCode, Progress } from '../sdk-ts/index.js';
import type { KeyStatus } from '../sdk-ts/lookup/key-status.js';
import type { Settings } from './settings.js';

/** What the gate last did to a tab. */
export type TabState =
  'no-gate' | 'calm' | 'page-refused' | 'request-refused' | 'inside' | 'trouble';

export type FailureCode = ErrorCode | 'pass-lost' | 'cancelled' | 'busy' | 'internal';

export interface Failure {
  code: FailureCode;
  /** For `too-expensive`: how long the work would take, if that is known. */
  secondsNeeded?: number | undefined;
}

export interface Work extends Progress {
  purpose: 'enter' | 'stock';
}

export interface TokenStock {
  count: number;
  /** Unix seconds. */
  firstExpiry: number;
  lastExpiry: number;
}

export interface TabView {
  site: string;
  state: TabState;
  isPassWithheld: boolean;
  allowed: boolean;
  kept: boolean;
  /** Those that the site gave its member are spent first. */
  tokens: Record<'work' | 'member', TokenStock | undefined>;
  /** Undefined until an allowed site has named a key. */
  keys: KeyStatus | 'checking' | undefined;
  hasDirectories: boolean;
  work: Work | undefined;
  failure: Failure | undefined;
  /** Nothing more is done for the site until the visitor says so. */
  stopped: boolean;
}

export type TabCommand = 'allow' | 'forget' | 'keep' | 'unkeep' | 'cancel' | 'retry';

export type Message =
  | { kind: 'view'; tabId: number }
  /** Names the site that the visitor saw, in case the tab has moved on since. */
  | { kind: TabCommand; tabId: number; site: string }
  | { kind: 'settings'; settings: Settings }
  | { kind: 'forget-everything' };

/** Resolves to the tab's view, if the message names a tab that shows an onion site. */
export function tell(message: Message): Promise<TabView | undefined> {
  return browser.runtime.sendMessage(message);
}
