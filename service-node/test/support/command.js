/** The real `postern` command, as a child process. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { onTestFinished } from 'vitest';
import { scratchFolder } from './folder.js';
import { addressOf } from './gate.js';
import { until } from './http.js';
import { startSite } from './site.js';

const MAIN = createRequire(import.meta.url).resolve('#service/cli/main.js');

/** `stdout` and `stderr` grow as it runs. `node` holds flags for Node itself, and `env` more variables. */
export function startPostern(args, { input, node = [], env } = {}) {
  const child = spawn(process.execPath, [...node, MAIN, ...args.map(String)], {
    env: { ...process.env, ...env },
  });
  const run = { child, stdout: '', stderr: '', ended: false };
  for (const stream of ['stdout', 'stderr']) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      run[stream] += text;
    });
  }
  child.stdin.on('error', () => {}).end(input);

  /** `status` is the exit code, or the name of the signal that ended it. */
  run.result = once(child, 'close').then(([code, signal]) => {
    run.ended = true;
    return { status: code ?? signal, stdout: run.stdout, stderr: run.stderr };
  });
  run.stop = (signal = 'SIGTERM') => {
    child.kill(signal);
    return run.result;
  };
  run.says = async (pattern, stream = 'stderr') => {
    await until(() => run.ended || pattern.test(run[stream]));
    const match = pattern.exec(run[stream]);
    if (match === null) throw new Error(`it ended without saying ${pattern}: ${run.stderr}`);
    return match;
  };
  onTestFinished(() => run.stop('SIGKILL'));
  return run;
}

export function postern(args, options) {
  return startPostern(args, options).result;
}

export function gateArguments({ site, data, listen = '127.0.0.1:0' }) {
  return ['gate', '--upstream', site.url, '--listen', listen, '--data', data];
}

/** `postern gate`, under siege and with free tokens unless `flags` say otherwise. */
export async function startGateCommand({ site, data = scratchFolder(), flags = [], node } = {}) {
  site ??= await startSite();
  const usual = ['--mode', 'siege', '--price', 0];
  const run = startPostern([...gateArguments({ site, data }), ...usual, ...flags], { node });
  const [, host] = await run.says(/listening on http:\/\/(\S+) /);
  return Object.assign(run, addressOf(host), { site, data });
}
