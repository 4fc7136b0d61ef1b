/** How long lookups take while a stranger keeps uploading, and makes keys collide. */

import { createHash, randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { loadOnion, withFreed } from '../../sdk-ts/onion/module.js';
import { DIRECTORY_ROUTES, rowsOf } from '../../sdk-ts/wire/directory.js';
import {
  SAMPLE_SIZES,
  sampleDescriptor,
  sampleIdentity,
} from '../../service-node/demo/sample-descriptors.js';
import { duration, elapsedSecondsEach, quantile, type Result } from '../measure.js';
import type { Sample, Stage } from './stage.js';

const AT_MOST = 1.5;
/** With uploads, each half spans a minute, so the layout changes in it. */
const [HALVES, HALF_MS] = [2, 65_000];
const LOOKUP_MS = 100;
const UPLOAD_MS = 500;
/** Enough for a colliding pair in 99 layouts of 100. */
const KEYS = 100_000;
/** Lets the last update end. */
const SETTLE_MS = 10_000;

export async function* lookupsDuringUploads(stage: Stage): AsyncGenerator<Result> {
  const stranger = await Stranger.prepare(stage);
  const [quiet, busy]: [number[], number[]] = [[], []];
  for (let half = 0; half < HALVES; half++) {
    await sleep(SETTLE_MS);
    quiet.push(...(await timeLookups(stage)));
    const [times] = await Promise.all([timeLookups(stage), stranger.keepUploading()]);
    busy.push(...times);
  }
  const moves = stranger.layouts.size - 1;
  if (moves === 0) throw new Error('no keys collided');
  for (const [name, share] of [
    ['median', 0.5],
    ['p99', 0.99],
  ] as const) {
    const [ours, peer] = [quantile(busy, share), quantile(quiet, share)];
    yield {
      name: `Lookups' ${name} during uploads and ${moves} new layouts, against none (elapsed)`,
      ours: duration(ours),
      peer: duration(peer),
      outcome: `${(ours / peer).toFixed(2)} times as long`,
      ...(name === 'p99' && {
        target: { text: `${AT_MOST} at most`, met: ours / peer <= AT_MOST },
      }),
    };
  }
}

/** Whole lookups by the SDK, which begin on time whether or not the last has ended. */
async function timeLookups(stage: Stage): Promise<number[]> {
  async function lookUp(): Promise<void> {
    const sample = stage.samples[randomInt(stage.samples.length)] as Sample;
    if (!(await stage.isPublished(sample))) throw new Error('a lookup found nothing');
  }
  const lookups: Promise<number>[] = [];
  while (lookups.length < HALF_MS / LOOKUP_MS) {
    lookups.push(elapsedSecondsEach(1, lookUp));
    await sleep(LOOKUP_MS);
  }
  return Promise.all(lookups);
}

/** Does its slow work beforehand or in short steps, since it shares a thread with the lookups. */
class Stranger {
  readonly layouts = new Set<string>();
  readonly #stage: Stage;
  readonly #identity = sampleIdentity();
  /** By period. */
  readonly #keys: Uint8Array[] = [];
  /** Of the largest size, so that each changes every segment. */
  readonly #revisions: Sample[] = [];

  private constructor(stage: Stage) {
    this.#stage = stage;
  }

  static async prepare(stage: Stage): Promise<Stranger> {
    const [stranger, onion] = [new Stranger(stage), await loadOnion()];
    for (let period = 0; period < KEYS; period++) {
      const service = new onion.Service(stranger.#identity.address, period, 1440);
      stranger.#keys.push(withFreed(service, (it) => it.blindedKey()));
    }
    const options = { identity: sampleIdentity(), introductionPoints: SAMPLE_SIZES.large };
    for (let revision = (HALVES * HALF_MS) / UPLOAD_MS; revision > 0; revision--) {
      stranger.#revisions.push(sampleDescriptor({ ...options, revision }));
    }
    return stranger;
  }

  async keepUploading(): Promise<void> {
    const end = performance.now() + HALF_MS;
    while (performance.now() < end) {
      await this.#stage.publish(this.#revisions.pop() as Sample);
      const reply = await fetch(this.#stage.url + DIRECTORY_ROUTES.layout);
      const layout = Buffer.from(await reply.arrayBuffer());
      if (!this.layouts.has(layout.toString('hex'))) {
        this.layouts.add(layout.toString('hex'));
        for (const period of await this.#collidingIn(layout)) {
          await this.#stage.publish(sampleDescriptor({ identity: this.#identity, period }));
        }
      }
      await sleep(UPLOAD_MS);
    }
  }

  /** Two periods whose keys have the same three rows, as docs/reference/pir.md places them. */
  async #collidingIn(layout: Uint8Array): Promise<number[]> {
    const [third, periodByRows] = [rowsOf(layout) / 3, new Map<number, number>()];
    const prefix = Buffer.concat([Buffer.from('Postern PIR v1 rows'), layout.subarray(0, 16)]);
    for (const [period, key] of this.#keys.entries()) {
      const words = createHash('shake128', { outputLength: 12 })
        .update(prefix)
        .update(key)
        .digest();
      const rows = [0, 4, 8].reduce((sum, at) => sum * third + (words.readUInt32LE(at) % third), 0);
      const other = periodByRows.get(rows);
      if (other !== undefined) return [other, period];
      periodByRows.set(rows, period);
      if (period % 100 === 0) await sleep(1);
    }
    return [];
  }
}
