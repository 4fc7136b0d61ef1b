/**
 * Keeps a relay from passing a replay after a restart.
 *
 * A clean stop saves the whole filter. Data packets are too many to store as they pass, so after a
 * crash their sessions are ended. A replayed set-up looks just like a new one, so each is stored
 * before it is sent on, and new sessions then work at once. With no record at all, the relay
 * refuses every expiry that it may have taken.
 */

import type { FileHandle } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from '../../sdk-ts/errors.js';
import { entropy, type Hornet, type Node } from '../../sdk-ts/relay/module.js';
import { type Clock, MAX_OFFSET_SECONDS } from '../common/clock.js';
import { NewerFormatError } from '../common/errors.js';
import type { Log } from '../common/log.js';
import {
  encodeReceipts,
  REPLAY_FILE,
  readReplayFile,
  removeReplayFile,
  writeReplayFile,
} from './replay-file.js';

interface JournalDeps {
  folder: string;
  node: Node;
  clock: Clock;
  log: Log;
  /** With so many receipts in it, the file is written afresh. */
  maxReceipts?: number;
}

/** 6 MiB. */
const MAX_RECEIPTS = 262_144;
/** Each holds a packet. */
const MAX_WAITING = 4096;
/** A client asks for an expiry at least this far ahead. */
const SHORTEST_SESSION_SECONDS = 600;

/** For a secret that has just been made, and so has passed nothing. */
export async function createJournal(hornet: Hornet, folder: string): Promise<void> {
  const node = new hornet.Node(0, entropy());
  const filter = node.save();
  node.free();
  await (await writeReplayFile(folder, 'stopped', filter)).close();
}

export class ReplayJournal {
  /** For the operator: what this start has cost clients, if anything. */
  readonly recovery: string | undefined;
  readonly #deps: JournalDeps;
  /** Undefined if the last write failed, and there is no file. */
  #file: FileHandle | undefined;
  #receipts = 0;
  #waiting: { receipt: Uint8Array; settle(isSafe: boolean): void }[] = [];
  #writing: Promise<void> | undefined;
  #isOpen = true;

  /** Puts what was stored into `node`. The caller holds the folder's lock. */
  static async open(deps: JournalDeps): Promise<ReplayJournal> {
    const journal = new ReplayJournal(deps, await restore(deps));
    // From the first packet on, what a clean stop saved would be stale.
    await journal.#write(() => journal.#rewrite('running'));
    return journal;
  }

  private constructor(deps: JournalDeps, recovery: string | undefined) {
    this.#deps = deps;
    this.recovery = recovery;
  }

  /** Once it is closed, the node must admit nothing more. */
  get isOpen(): boolean {
    return this.#isOpen;
  }

  /** Stores what the node admitted last, and resolves to whether it is safe to act on that. */
  storeLatest(): Promise<boolean> {
    if (!this.#isOpen || this.#waiting.length >= MAX_WAITING) return Promise.resolve(false);
    return new Promise((settle) => {
      this.#waiting.push({ receipt: this.#deps.node.receipt(), settle });
      this.#writing ??= this.#drain();
    });
  }

  async close(): Promise<void> {
    this.#isOpen = false;
    await this.#writing;
    await this.#write(() => this.#rewrite('stopped'));
    await this.#file?.close();
  }

  /** All that came during one sync share the next. */
  async #drain(): Promise<void> {
    while (this.#waiting.length > 0) {
      const batch = this.#waiting.splice(0);
      const isSafe = await this.#write(() => this.#append(batch.map((it) => it.receipt))).then(
        () => true,
        (error: unknown) => {
          this.#deps.log(`${messageOf(error)}; set-ups are dropped`);
          return false;
        },
      );
      for (const { settle } of batch) settle(isSafe && this.#isOpen);
    }
    this.#writing = undefined;
  }

  async #append(receipts: Uint8Array[]): Promise<void> {
    this.#receipts += receipts.length;
    // The filter has these already.
    if (this.#receipts > (this.#deps.maxReceipts ?? MAX_RECEIPTS)) return this.#rewrite('running');
    if (this.#file === undefined) return removeReplayFile(this.#deps.folder);
    await this.#file.appendFile(encodeReceipts(receipts));
    await this.#file.datasync();
  }

  async #rewrite(state: 'running' | 'stopped'): Promise<void> {
    const { folder, node } = this.#deps;
    this.#receipts = 0;
    await this.#file?.close();
    this.#file = await writeReplayFile(folder, state, node.save());
  }

  /** A full disk stops nothing, since it is safe to have no file. Only a stale one is not. */
  async #write(write: () => Promise<void>): Promise<void> {
    const { folder, log } = this.#deps;
    try {
      await write();
    } catch (cause) {
      const message = `cannot write ${join(folder, REPLAY_FILE)}: ${messageOf(cause)}`;
      await this.#file?.close().catch(() => {});
      this.#file = undefined;
      await removeReplayFile(folder).catch(() => Promise.reject(new Error(message, { cause })));
      log(`${message}; without it, the next start refuses sessions for some minutes`);
    }
  }
}

async function restore({ folder, node, clock }: JournalDeps): Promise<string | undefined> {
  let recovery: string | undefined;
  try {
    const { state, filter, receipts } = await readReplayFile(folder);
    node.restore(filter, receipts, clock());
    if (state === 'running') {
      node.endSessions(entropy());
      recovery = 'the relay did not stop cleanly, so earlier sessions have ended';
    }
  } catch (cause) {
    recovery = `cannot use ${join(folder, REPLAY_FILE)}: ${messageOf(cause)}`;
    if (cause instanceof NewerFormatError) throw new Error(recovery, { cause });
    node.refuseLiveExpiries(clock());
  }
  const seconds = node.refusedExpiry() - SHORTEST_SESSION_SECONDS - clock();
  if (seconds <= 0) return recovery;
  const minutes = Math.ceil((seconds + MAX_OFFSET_SECONDS) / 60);
  const wait = `any session may be a replay, so none is taken for up to ${minutes} minutes`;
  return recovery === undefined ? wait : `${recovery}; ${wait}`;
}
