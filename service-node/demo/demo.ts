/** The sample site behind a gate, and a directory, with nothing kept afterwards. */

import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { Address } from '../../sdk-ts/net/address.js';
import { type Listener, listen } from '../common/http/listener.js';
import { Cleanup } from '../common/lifecycle.js';
import type { Log } from '../common/log.js';
import { openAdmin } from '../gate/admin/admin.js';
import { readSecret, secretFileIn } from '../gate/admin/files.js';
import type { Mode } from '../gate/policy/policy.js';
import { openPublisher } from '../gate/publisher/open.js';
import { type Gate, openGate } from '../gate/reverse-proxy.js';
import { type Browser, openBrowser } from './browser/browser.js';
import type { Level } from './browser/browser-prefs.js';
import { findBrowser } from './browser/find-browser.js';
import { Flood } from './flood.js';
import { openSampleDirectory, type SampleDirectory } from './sample-directory.js';
import { limitCapacity } from './site/capacity.js';
import { createSampleSite } from './site/site.js';
import { startPrivateNetwork } from './tor-network/private-network.js';

export interface DemoOptions {
  listen?: Address;
  mode: Mode;
  price: number;
  tor?: boolean;
  /** Opens the onion site in Firefox, so it implies `tor`. */
  browser?: boolean;
  firefox?: string;
  level: Level;
}

export interface Demo {
  url: string;
  /** The live page, with this run's admin secret in the fragment. */
  liveUrl: string;
  /** Without `tor`, it may still be filling. */
  directory: SampleDirectory;
  onion: { url: string; directoryUrl: string; socksPort: number } | undefined;
  browser: Browser | undefined;
  stop(): Promise<void>;
}

const LOOPBACK = '127.0.0.1';
const USUAL_PORT = 8080;
const ANY_PORT = { host: LOOPBACK, port: 0 };

export async function startDemo(
  options: DemoOptions,
  log: Log,
  signal: AbortSignal,
): Promise<Demo> {
  const cleanup = new Cleanup();
  const browserFiles = options.browser ? await findBrowser(options.firefox) : undefined;
  try {
    const data = await mkdtemp(join(tmpdir(), 'postern-demo-'));
    cleanup.defer(() => rm(data, { recursive: true, force: true }));

    const site = limitCapacity(createSampleSite());
    await once(site.listen(0, LOOPBACK), 'listening');
    cleanup.defer(() => site.close().closeAllConnections());

    const upstream = new URL(`http://${LOOPBACK}:${(site.address() as AddressInfo).port}`);
    const { mode, price, level } = options;
    const gate = cleanup.use(await openGate({ upstream, data, mode, price }, log));
    const listener = cleanup.use(await listenLocally(gate, options, log));
    const directory = cleanup.use(await openSampleDirectory(join(data, 'directory'), log));

    const usesTor = options.tor || browserFiles;
    const overTor = usesTor ? await serveAsOnion(gate, directory, log, signal, cleanup) : undefined;
    const { onion, publishKeys } = overTor ?? {};

    const demoFlood = new Flood(gate);
    cleanup.defer(() => demoFlood.stop());
    const admin = cleanup.use(await openAdmin(gate, { ...ANY_PORT, publishKeys, demoFlood }));
    const liveUrl = `http://${admin.address}/#${await readSecret(secretFileIn(data))}`;

    let browser: Browser | undefined;
    if (browserFiles && onion) {
      log('opening Firefox');
      browser = await openBrowser({ ...browserFiles, ...onion, level }, signal);
      cleanup.defer(browser.stop);
    }
    const url = `http://${listener.address}/`;
    return { url, liveUrl, directory, onion, browser, stop: cleanup.run };
  } catch (error) {
    return cleanup.fail(error);
  }
}

function listenLocally(gate: Gate, options: DemoOptions, log: Log): Promise<Listener> {
  const listenAt = (at: Address): Promise<Listener> => listen(gate.handle, { ...at, log });
  if (options.listen) return listenAt(options.listen);
  return listenAt({ host: LOOPBACK, port: USUAL_PORT }).catch(() => listenAt(ANY_PORT));
}

async function serveAsOnion(
  gate: Gate,
  directory: SampleDirectory,
  log: Log,
  signal: AbortSignal,
  cleanup: Cleanup,
): Promise<{ onion: Demo['onion']; publishKeys(): Promise<string[]> }> {
  const listener = cleanup.use(
    await listen(gate.handle, { ...ANY_PORT, proxyProtocol: true, log }),
  );
  const network = await startPrivateNetwork({
    services: {
      site: { target: listener.address, proxyProtocol: true },
      directory: { target: directory.address },
    },
    onProgress: (step) => log(`private Tor network: ${step}`),
    signal,
  });
  cleanup.defer(() => network.stop());
  void network.failed.then((error) => log(`the private Tor network has failed: ${error.message}`));

  log("publishing the site's descriptor and token keys to the directory");
  const settings = {
    directories: [directory.address],
    signWith: { folder: network.keyFolders.site },
    torControl: { host: LOOPBACK, port: network.service.controlPort },
  };
  const publisher = cleanup.use(await openPublisher(settings, gate.issuer.keyring, log));
  // A failure is logged, and tried again once it has started.
  const published = Promise.all([publisher.publishKeys(), publisher.publishDescriptor()]);
  await Promise.race([published.then(directory.settled), once(signal, 'abort')]);
  signal.throwIfAborted();
  publisher.start();

  const { onions, socksPort } = network;
  const [url, directoryUrl] = [`http://${onions.site}/`, `http://${onions.directory}/`];
  return { onion: { url, directoryUrl, socksPort }, publishKeys: () => publisher.publishKeys() };
}
