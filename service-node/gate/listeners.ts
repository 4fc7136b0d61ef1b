/** Where a gate listens: at the address that it is given, and behind a tor of its own. */

import type { RequestListener } from 'node:http';
import { join } from 'node:path';
import { isOnion, siteOf } from '../../sdk-ts/wire/names.js';
import { TorCircuits } from '../common/http/circuits.js';
import type { Bind, Endpoint } from '../common/http/endpoint.js';
import { type Listener, listen } from '../common/http/listener.js';
import { Certificate } from '../common/http/tls.js';
import type { Cleanup } from '../common/lifecycle.js';
import { say } from '../common/log.js';
import { CircuitCloser } from '../tor/circuit-closer.js';
import { type ControlAddress, withPassword } from '../tor/credentials.js';
import { filterIntroductions } from '../tor/introduction-filter.js';
import { publicAddressesIn } from '../tor/service-folder.js';
import { type GateTor, type PlannedTor, planTor } from './gate-tor.js';
import { straightFromTor } from './http/proxy-headers.js';
import { isNameless, NO_NAME, resolveTarget, setHost } from './http/request-name.js';
import { misdirect } from './http/respond.js';
import { addressOfKeys } from './publisher/identity.js';
import type { TorAccess } from './publisher/open.js';
import { readSigners } from './publisher/signers.js';
import type { Inheritance } from './restart/messages.js';
import type { Gate } from './reverse-proxy.js';
import type { GateSettings } from './settings/schema.js';

/** Until the last request is done, until a successor serves, and until the process ends. */
type Cleanups = Record<'requests' | 'duties' | 'atExit', Cleanup>;

export class Listeners {
  isDraining = false;
  /** Where the gate listens, in words. */
  readonly places: string[] = [];
  tor: TorAccess = {};
  ownTor: GateTor | undefined;
  certificate: Certificate | undefined;
  readonly all: Listener[] = [];
  readonly #closers: CircuitCloser[] = [];
  readonly #gate: Gate;
  readonly #bind: Bind;
  readonly #cleanups: Cleanups;

  constructor(gate: Gate, bind: Bind, cleanups: Cleanups) {
    this.#gate = gate;
    this.#bind = bind;
    this.#cleanups = cleanups;
  }

  get circuitsClosed(): number {
    return this.#closers.reduce((sum, { closed }) => sum + closed, 0);
  }

  async open(given: GateSettings, signal: AbortSignal, inherited?: Inheritance): Promise<void> {
    const plannedTor = await planTor(given, inherited, this.#cleanups.atExit);
    const { names } = this.#gate.issuer;
    if (given.onion) names.own ??= (await publicAddressesIn(join(given.data, 'onion')))[0];
    const { tlsCert: cert, tlsKey: key } = given;
    if (cert && key) this.certificate = await Certificate.load({ cert, key });
    if (given.listen || given.listenTls) await this.#openGiven(given);
    if (plannedTor) await this.#openOnion(plannedTor, signal);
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

  async #openOnion(planned: PlannedTor, signal: AbortSignal): Promise<void> {
    const { keys, gateSocket, tlsGate, controlSocket } = planned;
    const { names } = this.#gate.issuer;
    const serve = this.#servingOnly(
      (site) => site === names.own,
      () => names.own,
    );
    const handle: RequestListener = (request, response) => {
      straightFromTor.add(request.socket);
      serve(request, response);
    };
    const { follow } = await this.#listen(
      { plain: { path: gateSocket }, tls: tlsGate },
      true,
      handle,
    );
    const tor = await planned.start(signal);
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

  /** After `follow`, that tor closes circuits for the gate and, if it can, shows introductions. */
  async #listen(
    ports: Record<'plain' | 'tls', Endpoint | undefined>,
    proxyProtocol: boolean,
    handle: RequestListener,
  ): Promise<{ places: string[]; follow(control: ControlAddress, site?: string): void }> {
    const { requests, duties } = this.#cleanups;
    const circuits = new TorCircuits();
    const places: string[] = [];
    for (const [kind, at] of Object.entries(ports)) {
      if (at === undefined) continue;
      const secure = kind === 'tls' ? this.certificate?.secure : undefined;
      const options = { ...at, proxyProtocol, circuits, secure, log: this.#gate.log };
      const listener = requests.use(await listen(handle, { ...options, bind: this.#bind }));
      this.all.push(listener);
      const scheme = secure ? 'https://' : 'http://';
      places.push('path' in at ? listener.address : scheme + listener.address);
    }
    const follow = (control: ControlAddress, site?: string): void => {
      const closer = new CircuitCloser(control, say);
      this.#closers.push(closer);
      requests.defer(() => closer.stop());
      circuits.closeInTor = (id) => closer.closeCircuit(id);
      closer.start(() => circuits.forget());

      const stopping = new AbortController();
      duties.defer(() => stopping.abort());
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
