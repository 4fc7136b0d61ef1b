/**
 * What a gate remembers apart from its store, as `state.json` in the data folder. By it the gate can
 * tell that the store has lost records, and which keys clients have seen before that.
 */

import { randomBytes } from 'node:crypto';
import { existsSync } from 'node:fs';
import * as v from 'valibot';
import { sleep } from '../../../sdk-ts/common/async.js';
import { wholeNumber } from '../../../sdk-ts/wire/json.js';
import { NewerFormatError } from '../../common/errors.js';
import type { Log } from '../../common/log.js';
import { writePrivateFile } from '../../common/secret-file.js';
import { parseTextFile } from '../../common/text-file.js';

const FORMAT_VERSION = 1;
const MAX_BYTES = 1024 * 1024;
/** Between writes, so that a flood of tokens costs few. */
const PAUSE_MS = 250;

const count = wholeNumber(0);
const schema = v.object({
  /** Tells one secret from another. */
  secret: v.string(),
  /** Names this gate's count in the store. */
  id: v.pipe(v.string(), v.hexadecimal(), v.maxLength(32)),
  /** The store's era as last seen. It rises whenever the store loses records or is reopened. */
  era: count,
  /** How many lasting records this gate has written. */
  records: count,
  /** A copy of the store's key rotations. */
  rotations: v.optional(v.string()),
  /** Keyed hashes of the last few names under which tokens were used. */
  sites: v.array(v.string()),
});

type Contents = v.InferOutput<typeof schema>;

export class GateState {
  readonly #path: string | undefined;
  #contents: Contents;
  #isUnsaved = false;
  #saving: Promise<void> | undefined;
  readonly #closing = new AbortController();

  /** Without a path it lasts as long as the process. */
  constructor(path?: string, contents = blank('')) {
    this.#path = path;
    this.#contents = contents;
  }

  static async open(path: string, secret: string, log: Log): Promise<GateState> {
    const stored = existsSync(path) ? await parseTextFile(path, MAX_BYTES, parse) : undefined;
    if (stored === 'damaged') log(`${path} is damaged, and is made anew`);
    const isUsable = stored !== 'damaged' && stored?.secret === secret;
    return new GateState(path, isUsable ? stored : blank(secret));
  }

  get contents(): Readonly<Contents> {
    return this.#contents;
  }

  /** Notes the store's era and its count of this gate's records, unless later ones are known. */
  advance(era: number, records: number): void {
    const known = this.#contents;
    if (era > known.era || (era === known.era && records > known.records)) {
      this.update({ era, records });
    }
  }

  update(change: Partial<Contents>): void {
    this.#contents = { ...this.#contents, ...change };
    this.#isUnsaved = true;
    if (this.#path !== undefined) this.#saving ??= this.#save(this.#path);
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#saving;
  }

  async #save(path: string): Promise<void> {
    while (this.#isUnsaved) {
      this.#isUnsaved = false;
      const text = `${JSON.stringify({ version: FORMAT_VERSION, ...this.#contents })}\n`;
      // An older file never makes a sound store look damaged, so a full disk does no harm.
      await writePrivateFile(path, text).catch(() => {});
      await sleep(PAUSE_MS, this.#closing.signal);
    }
    this.#saving = undefined;
  }
}

function blank(secret: string): Contents {
  return { secret, id: randomBytes(8).toString('hex'), era: 0, records: 0, sites: [] };
}

/** The store can do without the file, so damage stops no gate. */
function parse(text: string): Contents | 'damaged' {
  const json = v.pipe(v.string(), v.parseJson(), v.looseObject({ version: v.number() }));
  const { success, output } = v.safeParse(json, text);
  if (success && output.version > FORMAT_VERSION) {
    throw new NewerFormatError(output.version, FORMAT_VERSION);
  }
  return success && v.is(schema, output) ? output : 'damaged';
}
