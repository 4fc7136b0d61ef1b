/** The operator's tor: finding its process, and having it read its torrc again. */

import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { readlink, realpath, stat } from 'node:fs/promises';
import { basename, isAbsolute, resolve } from 'node:path';
import { poll, sleep } from '../../../sdk-ts/common/async.js';
import { messageOf } from '../../../sdk-ts/errors.js';
import type { Log } from '../../common/log.js';
import { readTorrcEntries, settingOf, type TorSetting } from '../../tor/torrc-reader.js';
import { type Account, asUser, type Command, ENVIRONMENT, outputOf, run } from './commands.js';
import {
  homeOf,
  listProcesses,
  type Process,
  programOf,
  readProcess,
  seesOur,
} from './processes.js';
import { unitOf } from './systemd.js';

const USUAL_TORRCS = ['/etc/tor/torrc', '/usr/local/etc/tor/torrc'];
/** With one of these, tor prints something and exits. */
const ONE_SHOT = /^--(verify-config|list-|dump-config|hash-password|version|keygen)/;
/** A tor that cannot apply its torrc exits as soon as it has read it. */
const RELOAD_MS = 1500;
/** A relay takes 30 seconds to stop. */
const RESTART_MS = 60_000;

export class RunningTor {
  /** As tor's command line names it. */
  readonly torrc: string;
  /** Its working folder. */
  readonly base: string;
  #process: Process;
  readonly #program: string;
  readonly #unit: string | undefined;
  /** Without a `DataDirectory`, tor keeps its guards there. */
  #home: string | undefined;

  /** All on this host, but for those in containers. */
  static async all(): Promise<RunningTor[]> {
    const tors: RunningTor[] = [];
    for (const found of await listProcesses()) {
      const { pid, args } = found;
      const [name = ''] = args;
      if (basename(name) !== 'tor' || args.some((it) => ONE_SHOT.test(it))) continue;
      const base = await readlink(`/proc/${pid}/cwd`).catch(() => '/');
      const named = flagIn(args, '-f', '--torrc-file') ?? USUAL_TORRCS.find(existsSync);
      const torrc = named && resolve(base, named);
      if (!torrc || !(await seesOur(found, torrc))) continue;
      const program = await programOf(found, base);
      if (!program) continue;
      const tor = new RunningTor(found, program, torrc, base, await unitOf(pid));
      tor.#home = await homeOf(found);
      tors.push(tor);
    }
    // The oldest first. Another with the same torrc is about to find its data folder locked.
    return tors.sort((a, b) => a.pid - b.pid);
  }

  /** The torrc of a tor that has left the folder from which that name starts, as a daemon does. */
  static async lostTorrc(): Promise<string | undefined> {
    for (const { pid, args } of await listProcesses()) {
      const named = basename(args[0] ?? '') === 'tor' && flagIn(args, '-f', '--torrc-file');
      if (named && !isAbsolute(named) && !existsSync(`/proc/${pid}/cwd/${named}`)) return named;
    }
    return undefined;
  }

  /** Those that read this file, under any name. */
  static async reading(torrc: string): Promise<RunningTor[]> {
    const [wanted, tors] = [await realpath(torrc), await RunningTor.all()];
    const files = await Promise.all(tors.map((tor) => realpath(tor.torrc)));
    return tors.filter((_, at) => files[at] === wanted);
  }

  private constructor(found: Process, program: string, torrc: string, base: string, unit?: string) {
    [this.#process, this.#program, this.#unit] = [found, program, unit];
    [this.torrc, this.base] = [torrc, base];
  }

  get pid(): number {
    return this.#process.pid;
  }

  get uid(): number {
    return this.#process.uid;
  }

  get account(): Account {
    return this.#process;
  }

  /** Any user can run a tor and name any torrc, but tor uses only a service's folder that it owns. */
  async ownsAny(folders: string[]): Promise<boolean> {
    const found = await Promise.all(folders.map((path) => stat(path).catch(() => undefined)));
    return found.some((folder) => folder?.uid === this.uid);
  }

  async isAlive(): Promise<boolean> {
    return (await readProcess(this.pid)) !== undefined;
  }

  /** Those of its defaults file, its torrc and its command line, in that order. */
  async settings(): Promise<TorSetting[]> {
    const [, ...args] = this.#process.args;
    const defaults = resolve(
      this.base,
      flagIn(args, '--defaults-torrc') ?? '/etc/tor/torrc-defaults',
    );
    const files = [defaults, this.torrc].filter(existsSync);
    const entries = await Promise.all(files.map((file) => readTorrcEntries(file, this.base)));
    const flags = args.map(
      (arg, at): TorSetting => [arg.replace(/^[-+]*/, '').toLowerCase(), args[at + 1] ?? ''],
    );
    return [...entries.flat().map(settingOf), ...flags];
  }

  async hasProofOfWork(): Promise<boolean> {
    const modules = await run(this.#asTor('--list-modules')).catch(() => '');
    return /^pow: yes$/m.test(modules);
  }

  /** Throws if tor would exit at a reload. It uses no network. */
  async verify(): Promise<void> {
    const command = this.#withItsFlags('--hush', '--verify-config');
    await run(command, this.base).catch((error: unknown) => {
      const reasons = messageOf(error).replace(/^.*\[(warn|err)\] /gm, '');
      throw new Error(`tor would not accept ${this.torrc} at a reload:\n${reasons}`);
    });
  }

  /** Tor then passes over that option in its torrc. */
  overrides(option: string): boolean {
    return this.#process.args.some((arg) => arg.replace(/^-*/, '').toLowerCase() === option);
  }

  async isSwitchedOn(option: string): Promise<boolean> {
    return (await this.settings()).findLast(([key]) => key === option)?.[1] === '1';
  }

  /** Has tor take up its torrc. If it has exited, or does so now, it is started again. */
  async reload(log: Log): Promise<void> {
    // In its sandbox, tor 0.4.9 cannot read a service's folder a second time, and exits.
    if (await this.isSwitchedOn('sandbox')) {
      log('restarting tor');
      return this.#restart();
    }
    if (await this.isAlive()) {
      process.kill(this.pid, 'SIGHUP');
      await sleep(RELOAD_MS);
    }
    if (await this.isAlive()) return;
    log('tor has exited, so starting it again');
    await this.#restart();
  }

  async #restart(): Promise<void> {
    const within = (check: () => Promise<boolean>, failure: string) =>
      poll(check, AbortSignal.timeout(RESTART_MS)).catch(() => Promise.reject(new Error(failure)));
    if (this.#unit) {
      // Several restarts in a row would meet the unit's limit.
      await outputOf(['systemctl', 'reset-failed', this.#unit]);
      await run(['systemctl', 'restart', this.#unit]);
    } else {
      // As Debian does. In its sandbox, tor sometimes has SIGTERM blocked.
      if (await this.isAlive()) process.kill(this.pid, 'SIGINT');
      await within(async () => !(await this.isAlive()), 'tor does not stop');
      // Something else may watch over it, and start it.
      await sleep(RELOAD_MS);
      if (!(await this.#findAgain())) await this.#launch();
    }
    await within(() => this.#findAgain(), 'tor does not start again: its log says why');
  }

  async #launch(): Promise<void> {
    const [program, ...args] = this.#withItsFlags();
    const options = { cwd: this.base, env: ENVIRONMENT, detached: true, stdio: 'ignore' } as const;
    const child = spawn(program, args, options);
    child.unref();
    await once(child, 'spawn');
    await sleep(RELOAD_MS);
  }

  async #findAgain(): Promise<boolean> {
    const next = (await RunningTor.reading(this.torrc)).find(({ uid }) => uid === this.uid);
    if (next) this.#process = next.#process;
    return next !== undefined;
  }

  /** `/User` clears that option, since only root could switch to the user that it already is. */
  #withItsFlags(...more: string[]): Command {
    return this.#asTor(...this.#process.args.slice(1), '/User', ...more);
  }

  /** As its user: a process chooses its own name and arguments, and a reload has only its rights. */
  #asTor(...args: string[]): Command {
    const home = this.#home;
    return asUser(this.#process, [
      'env',
      ...(home ? [`HOME=${home}`] : []),
      this.#program,
      ...args,
    ]);
  }
}

function flagIn(args: string[], ...names: string[]): string | undefined {
  const at = args.findLastIndex((arg) => names.includes(arg));
  return at === -1 ? undefined : args[at + 1];
}
