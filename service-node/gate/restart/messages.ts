/**
 * What a gate and its successor tell each other. They may be of different releases, so fields are
 * only ever added, and a reader ignores what it does not know.
 */

import type { PassRecord } from '../pass-table.js';
import type { AlarmCause } from '../policy/alarm.js';
import type { Mode } from '../policy/policy.js';

/** Holds the `Inheritance`, as JSON. */
export const INHERITANCE_VARIABLE = 'POSTERN_INHERITANCE';

/** How long a successor may take to start. */
export const START_SECONDS = 60;

export interface Inheritance {
  sockets: OpenSocket[];
  /** The descriptors of the link to the first process. */
  link: Link<number>;
  tor?: RunningTor | undefined;
}

/** `link.ts` says what each is for. */
export type Link<End> = Record<'serving' | 'running', End>;

export interface OpenSocket {
  fd: number;
  /** As a setting names it, so that port 0 finds the same port again. */
  address: string;
  /** With the real port, if that differs. */
  actual?: string;
  /** The file to remove at the end. Those of systemd's sockets are not ours. */
  file?: string | undefined;
}

export interface CarriedState {
  passes: PassRecord[];
  /** Why the alarm is on, if it is. */
  alarm?: AlarmCause | undefined;
  /** Without it, a restart in a flood would sell tokens at the floor. */
  demand: number;
  /** The mode in force, which a full disk may not have kept, and the setting beside it. */
  mode: Mode;
  modeSetting: Mode;
}

/** A gate's own tor. It stays the first process's child, so the onion's circuits last. */
export interface RunningTor {
  address: string;
  socks?: string | undefined;
  /** The folder of the sockets between it and the gate. */
  sockets: string;
  /** A hash of the settings that it was started with. */
  settings: string;
}

export type FromSuccessor =
  { type: 'state-wanted' } | { type: 'serving' } | { type: 'failed'; reason: string };

export type FromPredecessor = { type: 'state'; state: CarriedState };

/** What `postern restart` asks a gate to run. */
export interface Program {
  node: string;
  script: string;
}
