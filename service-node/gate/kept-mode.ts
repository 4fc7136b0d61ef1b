/**
 * The mode that `postern mode` chose, as `mode.json` in the data folder, so that a gate which is
 * killed in a siege comes back in one. It holds while the `mode` setting is what it was then.
 */

import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import pLimit from 'p-limit';
import * as v from 'valibot';
import { messageOf } from '../../sdk-ts/errors.js';
import { NewerFormatError } from '../common/errors.js';
import type { Log } from '../common/log.js';
import { writePrivateFile } from '../common/secret-file.js';
import { parseTextFile } from '../common/text-file.js';
import { MODES, type Mode } from './policy/policy.js';

const FORMAT_VERSION = 1;
const MAX_BYTES = 64 * 1024;

const schema = v.object({ mode: v.picklist(MODES), setting: v.picklist(MODES) });

export class KeptMode {
  readonly #path: string;
  readonly #log: Log;
  readonly #mutex = pLimit(1);
  /** Why the file that `load` found no longer holds. */
  #staleSince: string | undefined;

  constructor(data: string, log: Log) {
    this.#path = join(data, 'mode.json');
    this.#log = log;
  }

  /** The mode to start in. */
  async load(setting: Mode): Promise<Mode> {
    if (!existsSync(this.#path)) return setting;
    const kept = await parseTextFile(this.#path, MAX_BYTES, parse);
    if (kept?.setting === setting) {
      this.#log(`keeping ${kept.mode} mode, which "postern mode" set; the setting is ${setting}`);
      return kept.mode;
    }
    this.#staleSince = kept ? 'the mode setting has changed' : `${this.#path} is damaged`;
    return setting;
  }

  /** For when the start can no longer fail. Until then, the file may be that of a gate which serves on. */
  async dropIfStale(setting: Mode): Promise<void> {
    if (this.#staleSince === undefined) return;
    this.#log(`dropping the mode that "postern mode" set, since ${this.#staleSince}`);
    await this.save(setting, setting);
  }

  /** Never rejects: a full disk must not keep an operator from switching. */
  save(mode: Mode, setting: Mode): Promise<void> {
    this.#staleSince = undefined;
    const text = `${JSON.stringify({ version: FORMAT_VERSION, mode, setting })}\n`;
    const write = (): Promise<void> =>
      mode === setting ? rm(this.#path, { force: true }) : writePrivateFile(this.#path, text);
    return this.#mutex(write).catch((error: unknown) =>
      this.#log(`${mode} mode may not outlast a restart: ${messageOf(error)}`),
    );
  }
}

function parse(text: string): v.InferOutput<typeof schema> | undefined {
  const json = v.pipe(v.string(), v.parseJson(), v.looseObject({ version: v.number() }));
  const { success, output } = v.safeParse(json, text);
  if (success && output.version > FORMAT_VERSION) {
    throw new NewerFormatError(output.version, FORMAT_VERSION);
  }
  return success && v.is(schema, output) ? output : undefined;
}
