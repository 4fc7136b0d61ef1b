import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { TorError } from './errors.js';

const KEPT_LOG_CHARACTERS = 16_384;

/** A running program from tor's package, with the end of what it printed. */
export class Program {
  /** Resolves when the program has ended, to an error that says how. */
  readonly ended: Promise<TorError>;
  readonly #child: ChildProcessWithoutNullStreams;
  #log = '';

  constructor(program: string, args: string[], { label = program, input = '' } = {}) {
    // Its own process group keeps Ctrl-C from reaching it before we have decided what to do.
    const child = spawn(program, args, { detached: true });
    this.#child = child;
    this.ended = new Promise((resolve) => {
      child.on('error', (error) => resolve(launchError(program, error)));
      child.on('close', (status, signal) => {
        const how = signal ? `was ended by ${signal}` : `exited with status ${status}`;
        const lastLines = this.#log.trim().split('\n').slice(-6).join('\n');
        resolve(new TorError('tor_exited', `${label} ${how}\n${lastLines}`.trim()));
      });
    });
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text: string) => {
        this.#log = (this.#log + text).slice(-KEPT_LOG_CHARACTERS);
      });
    }
    // A program that dies without reading its input is reported through `ended`.
    child.stdin.on('error', () => {}).end(input);
  }

  get log(): string {
    return this.#log;
  }

  get succeeded(): boolean {
    return this.#child.exitCode === 0;
  }

  /** Signals at once, so it also serves in an `exit` handler. There is no state worth saving. */
  async kill(): Promise<void> {
    if (this.#child.pid !== undefined) this.#child.kill('SIGKILL');
    await this.ended;
  }
}

function launchError(program: string, error: NodeJS.ErrnoException): TorError {
  const message =
    error.code === 'ENOENT'
      ? `${program} is not on PATH; install tor (Debian: apt install tor; macOS: brew install tor)`
      : `cannot run ${program}: ${error.message}`;
  return new TorError('tor_missing', message);
}
