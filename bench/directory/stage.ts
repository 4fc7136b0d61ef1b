/** `postern directory` as an operator runs it, with real descriptors of every size. */

import { mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { platform } from '#platform';
import { MAIN, type RunningCommand, startPostern } from '../../e2e/support/command.js';
import { DirectoryClient, httpUploader } from '../../sdk-ts/lookup/directory-client.js';
import { lookup } from '../../sdk-ts/lookup/index.js';
import { publishDescriptor } from '../../sdk-ts/lookup/publish.js';
import { SAMPLE_SIZES, sampleDescriptor } from '../../service-node/demo/sample-descriptors.js';

export type Sample = ReturnType<typeof sampleDescriptor>;

const SIZES = Object.values(SAMPLE_SIZES);
const UPLOADS_AT_ONCE = 8;
const GIVE_UP_MS = 180_000;
const KEPT_SAMPLES = 32;

export class Stage {
  readonly data: string;
  /** The first few that were uploaded. */
  readonly samples: Sample[] = [];
  #command: RunningCommand | undefined;
  #held = 0;

  private constructor(data: string) {
    this.data = data;
  }

  static async create(): Promise<Stage> {
    return new Stage(await mkdtemp(join(tmpdir(), 'postern-bench-')));
  }

  get url(): string {
    return this.#command?.match[0] ?? '';
  }

  /** `main` is the command of another build. */
  async start(flags: string[] = [], main = MAIN): Promise<void> {
    const args = ['directory', '--listen', '0', '--data', this.data, '--price', '0', ...flags];
    this.#command = await startPostern(args, /http:\S+/, {}, main);
  }

  async stop(): Promise<void> {
    await this.#command?.stop();
    this.#command = undefined;
  }

  async remove(): Promise<void> {
    await this.stop();
    await rm(this.data, { recursive: true });
  }

  publish({ text }: Sample): Promise<unknown> {
    const client = new DirectoryClient(this.url, platform.createTransport(undefined));
    return publishDescriptor(httpUploader(client), text);
  }

  async upload(): Promise<Sample> {
    const sample = sampleDescriptor({
      introductionPoints: SIZES[this.#held++ % SIZES.length] ?? 0,
    });
    if (this.samples.length < KEPT_SAMPLES) this.samples.push(sample);
    await this.publish(sample);
    return sample;
  }

  async isPublished({ address }: Sample): Promise<boolean> {
    const options = { directories: [this.url], signal: AbortSignal.timeout(GIVE_UP_MS) };
    const { published, directories } = await lookup(address, options);
    if (directories[0]?.detail) throw new Error(directories[0].detail);
    return published;
  }

  async uploadUntilVisible(): Promise<void> {
    const [sample, deadline] = [await this.upload(), performance.now() + GIVE_UP_MS];
    while (!(await this.isPublished(sample))) {
      if (performance.now() > deadline) throw new Error('an upload was never served');
    }
  }

  async fillTo(records: number): Promise<void> {
    const keepUploading = async (): Promise<void> => {
      while (this.#held < records - 1) await this.upload();
    };
    await Promise.all(Array.from({ length: UPLOADS_AT_ONCE }, keepUploading));
    await this.uploadUntilVisible();
  }

  /** In MB, with the pages of the store that are mapped in. Linux only. */
  async peakMemory(): Promise<number> {
    const status = await readFile(`/proc/${this.#command?.pid}/status`, 'utf8');
    return (Number(/VmHWM:\s*(\d+) kB/.exec(status)?.[1]) * 1024) / 1e6;
  }
}
