import { RISTRETTO255, type TokenType } from '../../../sdk-ts/wire/token.js';
import type { PolicySettings } from '../policy/policy.js';
import type { Rule } from '../rules.js';

export interface PassSettings {
  passSeconds: number;
  passRequests: number;
  passConcurrency: number;
  maxPasses: number;
}

/** What can be changed while the gate runs. */
export interface LiveSettings extends PassSettings, PolicySettings {
  rules: readonly Rule[];
  /** The peer is the operator's own proxy. */
  trustForwarded: boolean;
  /** The most member tokens for one subject under one key. */
  memberTokens: number;
  /** With a patched tor, while engaged: circuits a second for introductions without a token. */
  introRate: number;
}

/** What keys derive from, so a change needs a restart. */
interface KeySettings {
  tokenTypes: readonly TokenType[];
  keyHours: number;
  memberKeyDays: number;
}

export interface CoreSettings extends Partial<LiveSettings>, Partial<KeySettings> {
  data: string;
  secretFile?: string | undefined;
  /** A `redis:` URL. By default the store is a file in the data folder. */
  store?: string | undefined;
  /** The one name that is served. By default, any. */
  site?: string | undefined;
  /** The directories that list the keys. */
  publishTo?: readonly unknown[] | undefined;
}

export const DEFAULTS: LiveSettings & KeySettings = {
  mode: 'auto',
  priceFloor: 200,
  priceCeiling: 10_000,
  rules: [],
  trustForwarded: false,
  tokenTypes: [RISTRETTO255],
  keyHours: 24,
  memberKeyDays: 30,
  memberTokens: 300,
  introRate: 10,
  introAlarm: 100,
  spendsPerKey: 2_000_000,
  passSeconds: 600,
  passRequests: 300,
  passConcurrency: 16,
  maxPasses: 200_000,
};

export type Settings = CoreSettings & LiveSettings & KeySettings;

export function withDefaults<Given extends Partial<LiveSettings>>(
  given: Given,
): Given & typeof DEFAULTS {
  const defined = Object.entries(given).filter(([, value]) => value !== undefined);
  return { ...given, ...DEFAULTS, ...Object.fromEntries(defined) };
}
