/** What is already on this host, and the names and ports that are still free. */

import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:net';
import type { Address } from '../../../sdk-ts/net/address.js';
import { codeOf } from '../../common/errors.js';
import type { Endpoint } from '../../common/http/endpoint.js';
import { withoutTightening } from '../../common/secret-file.js';
import { endpointOf } from '../checkup/endpoints.js';
import type { GivenSettings } from '../settings/schema.js';
import { readSettings } from '../settings/sources.js';
import { findAccount } from './account.js';
import type { Account } from './commands.js';
import { isRunning } from './gate-service.js';
import { namesFor, placesOf, possibleGates, UNIT_FOLDER } from './layout.js';
import { readRecords } from './record.js';
import type { GatePorts } from './service-edit.js';
import { hasSystemd, propertyOf } from './systemd.js';

export interface KnownGate {
  gate: string;
  settings: GivenSettings;
  /** Whether setup has no record of it. */
  isFree: boolean;
}

/** Not 8080: that may be the port of an application which the flood has just brought down. */
const FIRST_PORT = 7480;

/** The gates whose settings can be read. */
export async function knownGates(): Promise<KnownGate[]> {
  const recorded = (await readRecords()).map(({ gate }) => gate);
  const gates: KnownGate[] = [];
  for (const gate of await possibleGates()) {
    const read = () => readSettings({ config: placesOf(gate).settings }, {});
    const settings = await withoutTightening(read).catch(() => undefined);
    if (settings) gates.push({ gate, settings, isFree: !recorded.includes(gate) });
  }
  return gates;
}

export function listenersOf({ listen, listenTls }: Partial<GatePorts>): Endpoint[] {
  return [listen ?? [], listenTls ?? []].flat();
}

export class Host {
  readonly gates: KnownGate[];
  readonly account: Account | undefined;
  readonly hasSystemd: boolean;
  readonly #names: Set<string>;
  readonly #ports: Set<number>;

  /** `targets` are where tor leads. They are taken even if nothing listens there now. */
  static async survey(targets: Endpoint[]): Promise<Host> {
    const names = (await readRecords()).map(({ gate }) => gate);
    return new Host(await knownGates(), await findAccount(), await hasSystemd(), names, targets);
  }

  private constructor(
    gates: KnownGate[],
    account: Account | undefined,
    systemd: boolean,
    names: string[],
    targets: Endpoint[],
  ) {
    [this.gates, this.account, this.hasSystemd] = [gates, account, systemd];
    this.#names = new Set(names);
    const used = gates.flatMap((known) => {
      const { admin, upstream } = known.settings;
      return [...listenersOf(known.settings), admin, upstream && endpointOf(upstream)];
    });
    this.#ports = new Set(
      [...targets, ...used].flatMap((at) => (at && 'port' in at ? at.port : [])),
    );
  }

  async takeName(keys: string): Promise<string> {
    const names = namesFor(keys);
    for (;;) {
      const gate = names.next().value;
      const { settings, data } = placesOf(gate);
      const files = [settings, `${UNIT_FOLDER}/${gate}.socket`];
      if (this.#names.has(gate) || files.some(existsSync) || (await isRunning(data))) continue;
      if (/^activ/.test(await propertyOf(`${gate}.service`, 'ActiveState'))) continue;
      this.#names.add(gate);
      return gate;
    }
  }

  async takePort(): Promise<Address> {
    for (let port = FIRST_PORT; ; port++) {
      if (this.#ports.has(port)) continue;
      this.#ports.add(port);
      const at = { host: '127.0.0.1', port };
      const server = createServer();
      try {
        await once(server.listen(at), 'listening');
        await once(server.close(), 'close');
        return at;
      } catch (error) {
        if (codeOf(error) !== 'EADDRINUSE') throw error;
      }
    }
  }
}
