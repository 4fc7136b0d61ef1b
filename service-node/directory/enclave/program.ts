/** The enclave as a child process. `wasm-core/enclave/src/calls.rs` describes each call. */

import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { concat, uint32 } from '../../../sdk-ts/wire/bytes.js';
import { DirectoryRefusal } from '../refusal.js';
import { Turns } from '../turns.js';

const CALLS = {
  open: 1,
  attest: 2,
  restore: 3,
  sweep: 4,
  upload: 5,
  lookUp: 6,
  hold: 7,
  release: 8,
  share: 9,
};
type CallName = keyof typeof CALLS;

/** A call that has been written cannot be taken back, so few are written ahead. */
const CALL_TURNS = { places: 64, atOnce: 8, whenFull: 'too many requests are waiting' };
const MAX_STDERR_LENGTH = 1000;

/** The enclave refused one call, and is still running. */
export class CallRefused extends Error {}

export class EnclaveProgram {
  readonly #child: ChildProcessWithoutNullStreams;
  readonly #lost = new AbortController();
  /** Aborts when the enclave has stopped. */
  readonly lost: AbortSignal = this.#lost.signal;
  readonly #ended: Promise<void>;
  /** The enclave answers in the order of the calls. */
  readonly #waiting: { resolve(result: Buffer): void; reject(error: unknown): void }[] = [];
  #received: Buffer = Buffer.alloc(0);
  readonly #turns = new Turns(CALL_TURNS);

  /** `command` is split at spaces. No shell reads it. */
  constructor(command: string) {
    const [file = '', ...args] = command.trim().split(/\s+/);
    // In a group of its own, so that Ctrl-C reaches the directory first. It ends when its input does.
    this.#child = spawn(file, args, { detached: true });
    let stderr = '';
    this.#child.stdout.on('data', (chunk: Buffer) => this.#receive(chunk));
    this.#child.stderr.on('data', (chunk: Buffer) => {
      stderr = (stderr + chunk).slice(-MAX_STDERR_LENGTH);
    });
    this.#child.stdin.on('error', () => {});
    this.#child.on('error', (error) => {
      stderr = error.message;
    });
    this.#ended = new Promise((resolve) => {
      this.#child.once('close', (code, signal) => {
        const reason = stderr.trim() || (signal ?? `status ${code}`);
        this.#lost.abort(new Error(`the enclave has stopped: ${reason}`));
        for (const { reject } of this.#waiting.splice(0)) reject(this.lost.reason);
        resolve();
      });
    });
  }

  call(name: CallName, ...parts: Uint8Array[]): Promise<Buffer> {
    return new Promise((resolve, reject) => {
      this.lost.throwIfAborted();
      const length = parts.reduce((sum, part) => sum + part.length, 1);
      this.#waiting.push({ resolve, reject });
      this.#child.stdin.write(concat([uint32(length), Uint8Array.of(CALLS[name]), ...parts]));
    });
  }

  /** A call that must not overtake the requests that are waiting. */
  callInTurn(name: CallName, ...parts: Uint8Array[]): Promise<Buffer> {
    return this.#turns.run(() => this.call(name, ...parts));
  }

  /** A call that a stranger has caused. It needs a `flow` unless it has queued elsewhere. */
  async request(name: CallName, parts: Uint8Array[], flow?: object): Promise<Buffer> {
    try {
      return await this.#turns.run(() => this.call(name, ...parts), flow);
    } catch (error) {
      if (error instanceof DirectoryRefusal) throw error;
      if (error instanceof CallRefused) throw new DirectoryRefusal('undecryptable', error.message);
      throw new DirectoryRefusal('unavailable', 'the enclave has stopped');
    }
  }

  /** Killing it is safe, since the host has stored all that it holds. */
  close(): Promise<void> {
    this.#child.stdin.destroy();
    this.#child.kill('SIGKILL');
    return this.#ended;
  }

  #receive(chunk: Buffer): void {
    let bytes = this.#received.length > 0 ? Buffer.concat([this.#received, chunk]) : chunk;
    while (bytes.length >= 4 && bytes.length >= 4 + bytes.readUInt32BE()) {
      const end = 4 + bytes.readUInt32BE();
      const [waiter, result] = [this.#waiting.shift(), bytes.subarray(5, end)];
      if (bytes[4] === 0) waiter?.resolve(result);
      else waiter?.reject(new CallRefused(result.toString()));
      bytes = bytes.subarray(end);
    }
    this.#received = bytes;
  }
}
