import { PUBLIC_PERIOD_MINUTES } from '../../sdk-ts/onion/periods.js';

export interface DirectorySettings {
  /** The folder for the store. */
  data: string;
  /** The most records, with the slots that are reserved for listed addresses. */
  capacity?: number;
  /** The effort that the last free slot costs. With 0, no record costs any. */
  price?: number;
  /** The longest pause between two updates of the table. */
  publishSeconds?: number;
  periodMinutes?: number;
  /** Addresses with reserved slots. */
  listed?: string[];
}

/** Just under what the largest table takes. */
export const MAX_CAPACITY = 17_200;

export const DEFAULTS = {
  capacity: 2000,
  price: 4000,
  publishSeconds: 5,
  periodMinutes: PUBLIC_PERIOD_MINUTES,
  listed: [],
} satisfies Required<Omit<DirectorySettings, 'data'>>;
