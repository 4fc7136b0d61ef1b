/** The proxy's interface to a patched client tor, for the life of one control connection. */

import { connect, type Socket } from 'node:net';
import type { Endpoint } from '../common/http/endpoint.js';
import { TorControl } from '../tor/control.js';
import type { ControlAddress } from '../tor/credentials.js';
import { fetchDescriptor } from '../tor/fetch-descriptor.js';
import {
  bareAddress,
  hasDescriptorHook,
  hasIntroductionHook,
  storeDescriptor,
  unlessRefused,
} from '../tor/hooks.js';

const UNPATCHED = 'build one with tor-patches/build.sh';

export interface ClientTorOptions {
  address: ControlAddress;
  /** Default: the first SOCKS port that tor names. */
  socks: Endpoint | undefined;
  needsDescriptorHook: boolean;
  needsIntroductionHook: boolean;
  mayAskHsDirs: boolean;
  signal: AbortSignal;
  /** Called for each introduction, retries too. It must not reject. */
  dataFor(address: string): Promise<Uint8Array | undefined>;
  /** The user has asked for a new identity. */
  onNewIdentity(): void;
}

export class ClientTor {
  readonly control: TorControl;
  readonly #options: ClientTorOptions;

  static async connect(options: ClientTorOptions): Promise<ClientTor> {
    const tor = new ClientTor(await TorControl.connect(options), options);
    try {
      await tor.#takeHooks();
      await tor.checkSettings();
      await tor.#socksPort();
      return tor;
    } catch (error) {
      tor.control.close();
      throw error;
    }
  }

  private constructor(control: TorControl, options: ClientTorOptions) {
    this.control = control;
    this.#options = options;
  }

  /** Left to itself, tor asks an HSDir whenever a descriptor's introduction points fail. */
  async checkSettings(): Promise<void> {
    if (this.#options.mayAskHsDirs) return;
    const [line] = await this.control.command('GETCONF FetchHidServDescriptors');
    if (line?.text.endsWith('=0')) return;
    throw new Error('this tor would ask HSDirs: add "FetchHidServDescriptors 0" to its torrc');
  }

  async openSocks(): Promise<Socket> {
    return connect({ ...(await this.#socksPort()), noDelay: true });
  }

  /** Gives tor the one of `texts` that is for its period. Resolves to whether it now has that. */
  async handOver(address: string, texts: readonly string[]): Promise<boolean> {
    if (texts.length === 0) return false;
    // Storing a descriptor again would close the introductions that are under way.
    const held = (await this.#descriptorOf(address))?.trim();
    if (texts.some((text) => text.trim() === held)) return true;
    for (const text of texts) if (await storeDescriptor(this.control, address, text)) return true;
    return false;
  }

  /** Tor obeys this even with `FetchHidServDescriptors 0`. Resolves to whether it now has one. */
  async askHsDir(address: string, { evenIfHeld = false } = {}): Promise<boolean> {
    if (!evenIfHeld && (await this.#descriptorOf(address)) !== undefined) return true;
    await fetchDescriptor(this.control, address);
    return (await this.#descriptorOf(address)) !== undefined;
  }

  #descriptorOf(address: string): Promise<string | undefined> {
    return this.control.getInfo(`hs/client/desc/id/${bareAddress(address)}`).catch(unlessRefused);
  }

  async #socksPort(): Promise<Endpoint> {
    if (this.#options.socks) return this.#options.socks;
    const listeners = await this.control.getInfo('net/listeners/socks');
    const [, path, host, port] = /^"(?:unix:([^"]+)|\[?([^"\]]+)\]?:(\d+))"/.exec(listeners) ?? [];
    if (path !== undefined) return { path };
    if (host !== undefined) return { host, port: Number(port) };
    throw new Error('this tor has no SocksPort open');
  }

  async #takeHooks(): Promise<void> {
    const { control } = this;
    const { needsDescriptorHook, needsIntroductionHook, dataFor, onNewIdentity } = this.#options;
    if (needsDescriptorHook && !(await hasDescriptorHook(control))) {
      throw new Error(`this tor cannot be given a descriptor: ${UNPATCHED}`);
    }
    await control.subscribe('SIGNAL', ([line]) => {
      if (line?.text === 'SIGNAL NEWNYM') onNewIdentity();
    });
    if (!needsIntroductionHook) return;
    if (!(await hasIntroductionHook(control))) {
      throw new Error(`this tor cannot put a token in an introduction: ${UNPATCHED}`);
    }
    await control.subscribe('HS_INTRO_SEND', async ([line]) => {
      const [, name, circuit] = /^HS_INTRO_SEND (\w+) (\d+)$/.exec(line?.text ?? '') ?? [];
      if (circuit === undefined) return;
      const hex = Buffer.from((await dataFor(`${name}.onion`)) ?? []).toString('hex');
      // The circuit may have closed meanwhile.
      await control.command(`HSINTRODATA ${circuit} ${hex}`.trim()).catch(() => {});
    });
  }
}
