import { spawn, spawnSync } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { basename, delimiter, join } from 'node:path';
import { root } from './paths.js';
import { Failure, Interrupted } from './script.js';

/** @type {NodeJS.Signals[]} */
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'];

export const isRoot = process.getuid?.() === 0;

/** @param {string} name */
export function isOnPath(name) {
  return (process.env.PATH ?? '').split(delimiter).some((folder) => {
    try {
      accessSync(join(folder, name), constants.X_OK);
      return statSync(join(folder, name)).isFile();
    } catch {
      return false;
    }
  });
}

/** @param {string} folder */
export function prependToPath(folder) {
  process.env.PATH = [folder, process.env.PATH].filter(Boolean).join(delimiter);
}

/** @param {string} folder */
export function appendToPath(folder) {
  process.env.PATH = [process.env.PATH, folder].filter(Boolean).join(delimiter);
}

/**
 * What a quick command prints, or undefined if it is missing or fails.
 * @param {string[]} command
 * @param {string} [cwd]
 */
export function outputOf([program = '', ...args], cwd = root) {
  const result = spawnSync(program, args, { cwd, encoding: 'utf8', maxBuffer: 2 ** 26 });
  return result.status === 0 ? result.stdout.trim() : undefined;
}

/**
 * Runs a command on our terminal, without a shell, and throws unless it succeeds. A signal to stop
 * is passed on and the command is waited for, so that it can clean up and leaves no orphan.
 * @param {string[]} command
 * @param {{ cwd?: string, env?: Record<string, string>, timeoutSeconds?: number }} [options]
 * @returns {Promise<void>}
 */
export function run([program = '', ...args], { cwd = root, env, timeoutSeconds } = {}) {
  const name = basename(program);
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env }, stdio: 'inherit' });

  /** @type {Error | undefined} */
  let cause;
  /** @param {NodeJS.Signals} signal */
  const interrupt = (signal) => {
    cause = new Interrupted(signal);
    child.kill(signal);
  };
  const giveUp = () => {
    cause ??= new Failure(`${name} did not finish in ${timeoutSeconds} s`);
    child.kill('SIGKILL');
  };
  const timer = timeoutSeconds ? setTimeout(giveUp, timeoutSeconds * 1000) : undefined;
  for (const signal of STOP_SIGNALS) process.on(signal, interrupt);

  return new Promise((resolve, reject) => {
    child.on('error', (error) => {
      cause ??= new Failure(`cannot run ${name}: ${error.message}`);
    });
    child.on('close', (code, signal) => {
      clearTimeout(timer);
      for (const stop of STOP_SIGNALS) process.off(stop, interrupt);
      if (cause) reject(cause);
      else if (signal === 'SIGINT') reject(new Interrupted(signal));
      else if (code !== 0) reject(new Failure(`${name} ended with ${signal ?? `status ${code}`}`));
      else resolve();
    });
  });
}
