/** Command lines as a reader would type them, in one folder and with one environment. */

import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { delimiter } from 'node:path';
import { promisify } from 'node:util';

export interface Daemon {
  pid: number | undefined;
  /** Resolves once it has printed something like `pattern`, and rejects if it ends first. */
  says(pattern: RegExp): Promise<RegExpExecArray>;
  /** All that it has printed so far, on both streams. */
  output(): string;
  /** Resolves to the exit status. */
  stop(signal?: NodeJS.Signals): Promise<number | null>;
}

export class Shell {
  readonly #options: { cwd: string; env: NodeJS.ProcessEnv };
  readonly #daemons: Daemon[] = [];

  /** `bin` goes first on PATH. */
  constructor(cwd: string, bin: string, variables: NodeJS.ProcessEnv = {}) {
    // The tester's own settings, and Playwright's, would change what a command does or prints.
    const inherited = Object.entries(process.env).filter(
      ([name]) => !/^postern_|_proxy$|^force_color$/i.test(name),
    );
    const PATH = `${bin}${delimiter}${process.env.PATH}`;
    this.#options = { cwd, env: { ...Object.fromEntries(inherited), PATH, ...variables } };
  }

  /** Resolves to its standard output. It rejects, with both streams, if any command fails. */
  async run(script: string): Promise<string> {
    const flags = ['-euo', 'pipefail', '-c', script];
    const running = promisify(execFile)('bash', flags, { ...this.#options, timeout: 200_000 });
    const { stdout } = await running.catch((error: Error & { stdout: string }) => {
      throw new Error(`${error.message}\n${error.stdout}`);
    });
    return stdout;
  }

  /** Starts one command that keeps running. */
  start(command: string): Daemon {
    const child = spawn('bash', ['-c', `exec ${command}`], this.#options);
    const closed = once(child, 'close');
    let output = '';
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text: string) => {
        output += text;
        child.emit('output');
      });
    }
    const daemon: Daemon = {
      pid: child.pid,
      output: () => output,
      says: (pattern) =>
        new Promise((resolve, reject) => {
          const look = (): void => {
            const match = pattern.exec(output);
            if (match) resolve(match);
            else child.once('output', look);
          };
          look();
          void closed.then(() => reject(new Error(`${command} ended early:\n${output}`)));
        }),
      async stop(signal = 'SIGTERM') {
        child.kill(signal);
        return (await closed)[0];
      },
    };
    this.#daemons.push(daemon);
    return daemon;
  }

  /** Ends all that `start` started. */
  async close(): Promise<void> {
    await Promise.all(this.#daemons.map((daemon) => daemon.stop('SIGINT')));
  }
}
