/** Where a gate listens: at the address that it is given, and behind a tor of its own. */

import { mkdir, mkdtemp, rm } from 'node:fs/promises';
import type { RequestListener } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { isOnion, siteOf } from '../../sdk-ts/wire/names.js';
import { TorCircuits } from '../common/http/circuits.js';
import { type Endpoint, MAX_SOCKET_PATH_BYTES } from '../common/http/endpoint.js';
import { type Listener, listen } from '../common/http/listener.js';
import { Certificate } from '../common/http/tls.js';
import type { Cleanup } from '../common/lifecycle.js';
import { say } from '../common/log.js';
import { parseTextFile } from '../common/text-file.js';
import { CircuitCloser } from '../tor/circuit-closer.js';
import { type ControlAddress, withPassword } from '../tor/credentials.js';
import { filterIntroductions } from '../tor/introduction-filter.js';
import { type OwnTor, startOwnTor } from '../tor/own-tor.js';
import { frontsFileIn, frontsIn, publicAddressesIn } from '../tor/service-folder.js';
import { BACKEND_LINE } from '../tor/service-lines.js';
import { readTorrc, servicesIn } from '../tor/torrc-reader.js';
import { straightFromTor } from './http/proxy-headers.js';
import { isNameless, NO_NAME, resolveTarget, setHost } from './http/request-name.js';
import { misdirect } from './http/respond.js';
import { addressOfKeys } from './publisher/identity.js';
import type { TorAccess } from './publisher/open.js';
import { readSigners } from './publisher/signers.js';
import type { Gate } from './reverse-proxy.js';
import type { GateSettings } from './settings/schema.js';

const MAX_EXTRA_BYTES = 1024 * 1024;
/** Our own tor still holds the end of a response that the gate has finished. */
const TOR_FLUSH_MS = 3000;

export class Listeners {
  isDraining = false;
  /** Where the gate listens, in words. */
  readonly places: string[] = [];
  tor: TorAccess = {};
  ownTor: OwnTor | undefined;
  certificate: Certificate | undefined;
  readonly #listeners: Listener[] = [];
  readonly #closers: CircuitCloser[] = [];
  readonly #gate: Gate;
  readonly #cleanup: Cleanup;

  constructor(gate: Gate, cleanup: Cleanup) {
    this.#gate = gate;
    this.#cleanup = cleanup;
  }

  get circuitsClosed(): number {
    return this.#closers.reduce((sum, { closed }) => sum + closed, 0);
  }

  async open(given: GateSettings, signal: AbortSignal): Promise<void> {
    const { names } = this.#gate.issuer;
    if (given.onion) names.own ??= (await publicAddressesIn(join(given.data, 'onion')))[0];
    const { tlsCert: cert, tlsKey: key } = given;
    if (cert && key) this.certificate = await Certificate.load({ cert, key });
    if (given.listen || given.listenTls) await this.#openGiven(given);
    if (given.onion) await this.#openOnion(given, signal);
  }

  /** Resolves when no request is left, or else after `seconds`. */
  async drain(seconds: number): Promise<void> {
    this.isDraining = true;
    const inFlight = (): number => this.#listeners.reduce((sum, it) => sum + it.inFlight, 0);
    const drained = Promise.all(this.#listeners.map((listener) => listener.drain()));
    if (inFlight() === 0) return;
    say(`draining: up to ${seconds} s for requests in flight (${inFlight()})`);
    const wait = (ms: number): Promise<void> => sleep(ms, undefined, { ref: false });
    const flushed = drained.then(() => this.ownTor && wait(TOR_FLUSH_MS));
    await Promise.race([flushed, wait(seconds * 1000)]);
    if (inFlight() > 0) say(`cutting off the requests still in flight (${inFlight()})`);
  }

  async #openGiven(given: GateSettings): Promise<void> {
    const { proxyProtocol = false, publishTo } = given;
    const torControl = await withPassword(given);
    if (torControl && !proxyProtocol && !publishTo) {
      say('without --proxy-protocol the gate knows no circuits, so --tor-control closes none');
    }
    // A second way in must not answer to the own tor's address, or anyone could test for it there.
    const isSecond = given.onion && given.site === undefined;
    const serves = (site: string): boolean => !isOnion(site) || site === given.onionAddress;
    const handle = isSecond ? this.#servingOnly(serves) : this.#gate.handle;
    const ports = { plain: given.listen, tls: given.listenTls };
    const { places, follow } = await this.#listen(ports, proxyProtocol, handle);
    if (torControl && proxyProtocol) follow(torControl, given.onionAddress);
    this.places.push(...places);
    this.tor = { torControl };
  }

  async #openOnion(given: GateSettings, signal: AbortSignal): Promise<void> {
    const { data, torrcExtra, publishTo } = given;
    const extra = torrcExtra ? await parseTextFile(torrcExtra, MAX_EXTRA_BYTES, String) : '';
    const [folder, keys] = [join(data, 'tor'), join(data, 'onion')];
    await requireBackendLine(keys, torrcExtra);
    const sockets = await this.#folderForSockets(folder);
    const [gateSocket, controlSocket] = [join(sockets, 'gate'), join(sockets, 'control')];
    const { names } = this.#gate.issuer;
    const serve = this.#servingOnly(
      (site) => site === names.own,
      () => names.own,
    );
    const handle: RequestListener = (request, response) => {
      straightFromTor.add(request.socket);
      serve(request, response);
    };
    const tlsGate = this.certificate && { path: join(sockets, 'tls') };
    const { follow } = await this.#listen(
      { plain: { path: gateSocket }, tls: tlsGate },
      true,
      handle,
    );
    const paths = { folder, keys, gateSocket, tlsGate, controlSocket };
    const wantsSocks = publishTo !== undefined;
    const tor = await startOwnTor({ ...paths, wantsSocks, extra, log: say, signal });
    this.#cleanup.defer(() => tor.stop());
    names.own ??= tor.address;
    const torControl = { path: controlSocket };
    follow(torControl, tor.address);
    this.places.push('a socket for its own tor');
    this.tor = { onionKeys: keys, socks: tor.socks, torControl };
    this.ownTor = tor;
  }

  /** `dialled` gives the name that a visitor must have known to get here, if there is one. */
  #servingOnly(
    serves: (site: string) => boolean,
    dialled?: () => string | undefined,
  ): RequestListener {
    return (request, response) => {
      resolveTarget(request);
      if (isNameless(request)) setHost(request, dialled?.() ?? NO_NAME);
      if (serves(siteOf(request.headers.host ?? '') ?? '')) this.#gate.handle(request, response);
      else misdirect(response, this.#gate.log);
    };
  }

  async #folderForSockets(preferred: string): Promise<string> {
    if (Buffer.byteLength(join(preferred, 'control')) <= MAX_SOCKET_PATH_BYTES) {
      await mkdir(preferred, { recursive: true, mode: 0o700 });
      return preferred;
    }
    const folder = await mkdtemp(join(tmpdir(), 'postern-'));
    this.#cleanup.defer(() => rm(folder, { recursive: true, force: true }));
    return folder;
  }

  /** After `follow`, that tor closes circuits for the gate and, if it can, shows introductions. */
  async #listen(
    ports: Record<'plain' | 'tls', Endpoint | undefined>,
    proxyProtocol: boolean,
    handle: RequestListener,
  ): Promise<{ places: string[]; follow(control: ControlAddress, site?: string): void }> {
    const circuits = new TorCircuits();
    const places: string[] = [];
    for (const [kind, at] of Object.entries(ports)) {
      if (at === undefined) continue;
      const secure = kind === 'tls' ? this.certificate?.secure : undefined;
      const options = { ...at, proxyProtocol, circuits, secure, log: this.#gate.log };
      const listener = this.#cleanup.use(await listen(handle, options));
      this.#listeners.push(listener);
      const scheme = secure ? 'https://' : 'http://';
      places.push('path' in at ? listener.address : scheme + listener.address);
    }
    const follow = (control: ControlAddress, site?: string): void => {
      const closer = new CircuitCloser(control, say);
      this.#closers.push(closer);
      this.#cleanup.defer(() => closer.stop());
      circuits.closeInTor = (id) => closer.closeCircuit(id);
      closer.start(() => circuits.forget());

      const stopping = new AbortController();
      this.#cleanup.defer(() => stopping.abort());
      const [verifier, { signal }] = [this.#gate.introductions, stopping];
      void filterIntroductions({ address: control, site, verifier, log: say, signal });
    };
    return { places, follow };
  }
}

/** The name that the settings imply. A gate with its own tor learns its name from that instead. */
export async function impliedSite(given: GateSettings): Promise<string | undefined> {
  const { site, onion, onionAddress, onionKeys, signers } = given;
  if (site !== undefined || onion) return site;
  if (signers !== undefined) return (await readSigners(signers)).address;
  if (onionKeys === undefined) return onionAddress;
  return (await publicAddressesIn(onionKeys))[0] ?? addressOfKeys(onionKeys);
}

/** Otherwise the gate would serve only the front's address, and tor only the backend's. */
async function requireBackendLine(keys: string, torrcExtra: string | undefined): Promise<void> {
  const [front] = await frontsIn(keys);
  if (front === undefined) return;
  const extra = torrcExtra === undefined ? [] : await readTorrc(torrcExtra);
  if (servicesIn([['hiddenservicedir', keys], ...extra])[0]?.isBackend) return;
  const fault = `${frontsFileIn(keys)} makes this an Onionbalance backend of ${front}`;
  throw new Error(`${fault}: put "${BACKEND_LINE}" in the file of --torrc-extra`);
}
