/** A way to tor's control port: the one that it has, or one that is opened for a while. */

import { createHash, randomBytes } from 'node:crypto';
import { resolve } from 'node:path';
import type { Endpoint } from '../../common/http/endpoint.js';
import { torControl } from '../../common/values.js';
import { TorControl } from '../../tor/control.js';
import type { ControlAddress } from '../../tor/credentials.js';
import type { TorSetting } from '../../tor/torrc-reader.js';
import { unquote } from '../../tor/torrc-syntax.js';
import { isOfThisHost } from '../checkup/endpoints.js';
import type { RunningTor } from './running-tor.js';

/** The owner of the torrc lines that are there only while setup runs. */
export const TEMPORARY = 'temporary';

export const SOCKS_PORT = ['SocksPort', '127.0.0.1:auto'];

/** A flooded tor is slow to answer. */
const TIMEOUT_MS = 60_000;

/** Undefined if tor has none that takes its cookie. */
export async function findControlPort(tor: RunningTor): Promise<ControlAddress | undefined> {
  for (const address of (await tor.settings()).flatMap((it) => controlPortIn(it, tor.base))) {
    const control = await connectTo(tor, address).catch(() => undefined);
    control?.close();
    if (control) return address;
  }
  return undefined;
}

/** Rejects if another tor answers there. */
export async function connectTo(tor: RunningTor, address: ControlAddress): Promise<TorControl> {
  const control = await TorControl.connect({ address, timeoutMs: TIMEOUT_MS });
  if ((await control.getInfo('process/pid')) === String(tor.pid)) return control;
  control.close();
  throw new Error('another tor has that control port');
}

function controlPortIn([key, value]: TorSetting, base: string): Endpoint[] {
  if (key !== 'controlport' && key !== 'controlsocket') return [];
  const bare = value.replace(/^unix:/, '');
  const place = unquote(bare)?.value ?? bare.replace(/\s.*/s, '');
  if (key === 'controlsocket' || bare !== value) return [{ path: resolve(base, place) }];
  try {
    return [torControl(place)].filter(isOfThisHost);
  } catch {
    // `0` and `auto` name no port.
    return [];
  }
}

/** TCP and a password need no new file, which tor's sandbox and AppArmor would both refuse. */
export function temporaryControlPort(port: number): { address: ControlAddress; lines: string[] } {
  const password = randomBytes(32).toString('hex');
  return {
    address: { host: '127.0.0.1', port, password },
    lines: [`ControlPort 127.0.0.1:${port}`, `HashedControlPassword ${hashOf(password)}`],
  };
}

/** The salted and iterated S2K of RFC 2440 (control-spec, section 5.1). 0x60 means 65,536 bytes. */
function hashOf(password: string): string {
  const salt = randomBytes(8);
  const repeated = Buffer.alloc(65_536, Buffer.concat([salt, Buffer.from(password)]));
  const digest = createHash('sha1').update(repeated).digest('hex');
  return `16:${salt.toString('hex')}60${digest}`.toUpperCase();
}
