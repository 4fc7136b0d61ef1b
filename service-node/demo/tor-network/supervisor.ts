import { mkdtempSync, rmSync } from 'node:fs';
import { mkdir, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { poll } from '../../../sdk-ts/common/async.js';
import { ignoring } from '../../common/errors.js';
import { TorControl } from '../../tor/control.js';
import type { TorError } from '../../tor/errors.js';
import { Program } from '../../tor/program.js';
import { type Authority, type Role, torrcFiles } from './torrc.js';

const REMOVE_TREE = { recursive: true, force: true, maxRetries: 3 };

/** A running tor: our own connection to it, and what another controller needs to make one. */
export interface Tor {
  /** Closing this connection ends the tor. */
  control: TorControl;
  controlPort: number;
  cookieFile: string;
  /** The end of its log. */
  log(): string;
}

/** Owns the processes and the temporary folder of one private network. */
export class Supervisor {
  /** Resolves only if a tor ends before `stop` is called. */
  readonly failed: Promise<TorError>;
  readonly #root = mkdtempSync(resolve(tmpdir(), 'postern-tor-'));
  readonly #programs: Program[] = [];
  readonly #stopping = new AbortController();
  #fail: (error: TorError) => void = () => {};

  constructor() {
    this.failed = new Promise((settle) => {
      this.#fail = settle;
    });
    process.once('exit', this.#stopAtExit);
  }

  /** Aborted by `stop`, so that nothing goes on waiting for these processes. */
  get signal(): AbortSignal {
    return this.#stopping.signal;
  }

  /** Makes a private folder inside the temporary one, if it is not there yet. */
  async folder(...names: string[]): Promise<string> {
    let path = this.#root;
    for (const name of names) {
      this.signal.throwIfAborted();
      path = join(path, name);
      await mkdir(path, { mode: 0o700 }).catch(ignoring('EEXIST'));
    }
    return path;
  }

  /** Runs a program to its end, and throws unless it succeeds. */
  async run(name: string, args: string[], input: string): Promise<void> {
    const program = this.#start(name, args, { input });
    const outcome = await program.ended;
    if (!program.succeeded) throw outcome;
  }

  /** Starts one tor with its data in the folder `name`; resolves when its control port answers. */
  async launchTor(name: string, authority: Authority, role: Role): Promise<Tor> {
    const directory = await this.folder(name);
    const path = (file: string) => join(directory, file);
    for (const [file, text] of Object.entries(torrcFiles({ name, directory, authority, role }))) {
      await writeFile(path(file), text);
    }
    // An empty defaults file keeps the system's own settings out; tor refuses /dev/null.
    const args = ['--defaults-torrc', path('empty'), '-f', path('torrc')];
    const program = this.#start('tor', args, { label: `tor (${name})` });
    void program.ended.then((error) => this.signal.aborted || this.#fail(error));

    const controlPort = await poll(async () => {
      const text = await readFile(path('control-port'), 'utf8').catch(() => '');
      return Number(text.match(/^PORT=127\.0\.0\.1:(\d+)$/m)?.[1]);
    }, this.signal);
    const cookieFile = path('control_auth_cookie');
    const address = { host: '127.0.0.1', port: controlPort };
    const control = await TorControl.connect({ address, cookieFile });
    // Tor now exits when this connection closes, even if we die by SIGKILL.
    await control.command('TAKEOWNERSHIP');
    return { control, controlPort, cookieFile, log: () => program.log };
  }

  /** Ends every process and removes the folder. It may be called more than once. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    await Promise.all(this.#programs.map((program) => program.kill()));
    await rm(this.#root, REMOVE_TREE);
    process.off('exit', this.#stopAtExit);
  }

  #start(...args: ConstructorParameters<typeof Program>): Program {
    this.signal.throwIfAborted();
    const program = new Program(...args);
    this.#programs.push(program);
    return program;
  }

  readonly #stopAtExit = (): void => {
    for (const program of this.#programs) void program.kill();
    rmSync(this.#root, REMOVE_TREE);
  };
}
