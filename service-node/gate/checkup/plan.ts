import type { Endpoint } from '../../common/http/endpoint.js';
import type { ControlAddress } from '../../tor/control.js';
import type { PublisherSettings } from '../publisher/open.js';

/** The settings of a gate that bear on what is around it. */
export interface Plan {
  data: string;
  secretFile?: string;
  /** The settings file, if it holds a password. */
  secretSettings?: Iterable<string>;
  store?: string;
  /** There is none if a front server asks the gate about each request. */
  upstream?: URL;
  listen?: Endpoint;
  admin?: { host: string; port: number };
  proxyProtocol?: boolean;
  onion?: boolean;
  torrcExtra?: string;
  onionKeys?: string;
  torControl?: ControlAddress | undefined;
  torPasswordFile?: string;
  torrc?: string | undefined;
  publishing?: PublisherSettings | undefined;
}
