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

/** Skips the test where `../shared` is absent altogether. A missing file is a failure. */
export function publicVectors(name, skip) {
  const shared = new URL('../shared/', root);
  if (!existsSync(shared)) skip(`no ../shared to read ${name} from`);
  return JSON.parse(readFileSync(new URL(`vectors/public/${name}`, shared), 'utf8'));
}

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
