import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { existsSync, readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Postern } from 'postern';
import { expect, onTestFinished } from 'vitest';
import { startGate } from './gate.js';

export const root = new URL('../../../', import.meta.url);

export const hex = (bytes) => Buffer.from(bytes).toString('hex');
export const unhex = (text) => Uint8Array.from(Buffer.from(text, 'hex'));

/** The same bytes for the same label, on every run. */
export const seeded = (label, length) =>
  Uint8Array.from(createHash('shake256', { outputLength: length }).update(label).digest());

/**
 * The bytes of a published vector file. If there is no `../shared`, skips the test whose context is
 * given, and marks it so that CI allows the skip. A file missing from that folder is a failure.
 */
export function publicFile(name, { task, skip }) {
  const shared = new URL('../shared/', root);
  if (!existsSync(shared)) {
    task.meta.needsSharedFolder = true;
    skip(`no ../shared to read ${name} from`);
  }
  return readFileSync(new URL(`vectors/public/${name}`, shared));
}

export const publicVectors = (name, context) => JSON.parse(publicFile(name, context));

export function closedAfterTest(server) {
  onTestFinished(() => server.close());
  return server;
}

/** A test gate and a client of it. */
export async function setUp(gateOptions, clientOptions) {
  const gate = closedAfterTest(await startGate(gateOptions));
  return { gate, postern: new Postern({ origin: gate.origin, ...clientOptions }) };
}

/** Matches a `PosternError`, and optionally part of its message. */
export function failure(code, text = '') {
  const message = expect.stringContaining(text);
  return expect.objectContaining({ name: 'PosternError', code, message });
}

export const textOf = async (response) => (await response).text();

/** Runs a module in a new Node, and resolves to its output once it has exited by itself. */
export async function runScript(source, ...args) {
  const { stdout } = await promisify(execFile)(
    process.execPath,
    ['--input-type=module', '-e', source, ...args],
    { cwd: fileURLToPath(root), timeout: 45_000 },
  );
  return stdout.trim();
}
