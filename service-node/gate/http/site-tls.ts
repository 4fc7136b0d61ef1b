/** Which name the gate asks a TLS site for, and which names its certificate may have. */

import { BlockList, isIP } from 'node:net';
import { type ConnectionOptions, checkServerIdentity } from 'node:tls';
import { isOnion } from '../../../sdk-ts/wire/names.js';

export interface TlsNaming extends Pick<ConnectionOptions, 'checkServerIdentity'> {
  /** Empty for none. */
  servername: string;
  /** A connection or a session that was checked for one name must not serve another. */
  checkedFor: string;
}

const NEARBY = new BlockList();
for (const range of ['127.0.0.0/8', '10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16']) {
  const [network = '', bits] = range.split('/');
  NEARBY.addSubnet(network, Number(bits));
}
NEARBY.addSubnet('fc00::', 7, 'ipv6');
NEARBY.addAddress('::1', 'ipv6');

/**
 * An upstream with a name is asked for by that. One with only an address is asked for as a browser
 * would ask, and may prove that name, the gate's `site`, or the address.
 */
export function tlsNaming(upstream: string, host?: string, site?: string): TlsNaming {
  const family = isIP(upstream);
  if (family === 0) return { servername: dnsNameIn(upstream) ?? '', checkedFor: upstream };
  const names = [host, site].flatMap((it) => dnsNameIn(it ?? '') ?? []);
  const [name = ''] = names;
  // The handshake carries it in the clear, which would tie an onion address to these two hosts.
  const isSecret = isOnion(name) && !NEARBY.check(upstream, family === 6 ? 'ipv6' : 'ipv4');
  return {
    servername: isSecret ? '' : name,
    checkedFor: name,
    checkServerIdentity: (_asked, certificate) =>
      names.some((it) => checkServerIdentity(it, certificate) === undefined)
        ? undefined
        : checkServerIdentity(upstream, certificate),
  };
}

/** An address is no name (RFC 6066, section 3). */
function dnsNameIn(host: string): string | undefined {
  const name = host.toLowerCase().replace(/\.?(:\d+)?$/, '');
  return /^[\w.-]{1,253}$/.test(name) && isIP(name) === 0 ? name : undefined;
}
