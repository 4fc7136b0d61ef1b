/** Gets a worker ready to compute on tables: with the add-on, or else with WebAssembly. */

import { once } from 'node:events';
import { getPriority, setPriority } from 'node:os';
import type { MessagePort } from 'node:worker_threads';
import { compileAsset } from '../../../sdk-ts/common/webassembly.js';
import init, { help, initSync, shareWork, Table } from '../../../wasm-core/pkg/table/table.js';
import { nativeAddon } from '../../common/native.js';

/** The archivist answers in the old layout, from a folded table. */
export type Role = 'builder' | 'answerer' | 'archivist';

export interface Start {
  role: Role;
  /** How many share the role's work. */
  threads: number;
  /** The builder has one to each other worker, for the memory of WebAssembly. */
  ports: MessagePort[];
}

/** The archivist has no helpers, so any will do for it. */
const POOLS = { builder: 0, answerer: 1, archivist: 0 };
/** Where queries take every core, this leaves an update about a tenth of the time. */
const BUILDER_NICENESS = 10;
const NICEST = 19;

export async function loadTables({ role, threads, ports }: Start) {
  takePriority(role);
  const addon = nativeAddon();
  if (addon) {
    addon.useThreads(threads);
    return { Table: addon.Table, sharesMemory: true };
  }
  const memory = await (role === 'builder' ? instantiate(ports) : join(ports));
  const sharesMemory = memory.buffer instanceof SharedArrayBuffer;
  if (sharesMemory) shareWork(POOLS[role], threads - 1);
  return { Table, sharesMemory };
}

/** Lends this worker to WebAssembly for good. */
export async function runHelper({ role, ports }: Start): Promise<void> {
  takePriority(role);
  await join(ports);
  help(POOLS[role]);
}

async function instantiate(ports: MessagePort[]): Promise<WebAssembly.Memory> {
  const url = new URL('../../../wasm-core/pkg/table/table_bg.wasm', import.meta.url);
  const module = await compileAsset(url);
  const { memory } = await init({ module_or_path: module });
  if (memory.buffer instanceof SharedArrayBuffer) {
    for (const port of ports) port.postMessage({ module, memory });
  }
  return memory;
}

async function join([port]: MessagePort[]): Promise<WebAssembly.Memory> {
  const [{ module, memory }] = await once(port as MessagePort, 'message');
  return initSync({ module, memory }).memory;
}

function takePriority(role: Role): void {
  // Elsewhere a priority belongs to the whole process.
  if (role === 'answerer' || process.platform !== 'linux') return;
  try {
    setPriority(Math.min(getPriority() + BUILDER_NICENESS, NICEST));
  } catch {
    // A sandbox may forbid it. Updates then share the processor evenly with queries.
  }
}
