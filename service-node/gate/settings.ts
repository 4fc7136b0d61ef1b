import { RISTRETTO255, type TokenType } from '../../sdk-ts/wire/token.js';

export const MODES = ['open', 'siege'] as const;
export type Mode = (typeof MODES)[number];

export interface PassSettings {
  passSeconds: number;
  passRequests: number;
  passConcurrency: number;
  maxPasses: number;
}

export interface Tuning extends PassSettings {
  mode: Mode;
  price: number;
  tokenTypes: readonly TokenType[];
  keyHours: number;
  spendsPerKey: number;
  /** How long the site may stay silent before its response begins. */
  upstreamSeconds: number;
}

export interface GateSettings extends Partial<Tuning> {
  upstream: URL;
  data: string;
  secretFile?: string;
}

export const DEFAULTS: Tuning = {
  mode: 'open',
  price: 200,
  tokenTypes: [RISTRETTO255],
  keyHours: 24,
  spendsPerKey: 2_000_000,
  upstreamSeconds: 120,
  passSeconds: 600,
  passRequests: 300,
  passConcurrency: 16,
  maxPasses: 200_000,
};
