/** Ends the connections that tor made straight to the site. A reload leaves them open. */

import { readFile } from 'node:fs/promises';
import { ignoring } from '../../common/errors.js';
import { type Endpoint, formatEndpoint } from '../../common/http/endpoint.js';
import type { TorControl } from '../../tor/control.js';
import { outputOf } from './commands.js';
import type { SitePlan } from './site-plan.js';

/** Within what one filter of `ss` can hold. */
const BATCH = 100;
/** Established, or still waiting for a place at a flooded site. */
const OPEN = /^0[12]$/;

/**
 * Tor cannot end one stream of a service, only a whole circuit, which may carry the operator's own
 * SSH session. So the kernel is asked first, and circuits are closed only if it cannot do it.
 */
export async function endBypass(site: SitePlan, uid: number, control: TorControl): Promise<void> {
  let isLeft = false;
  for (const target of site.roles.targets) {
    if ('path' in target || !(await cutConnections(target, uid))) isLeft = true;
  }
  if (!isLeft) return;
  const query = `REND_QUERY=${site.onion.replace('.onion', '')}`;
  const closing = (await control.getInfo('circuit-status'))
    .split(/\r?\n/)
    .map((line) => line.split(' '))
    .filter((words) => words.includes('PURPOSE=HS_SERVICE_REND') && words.includes(query))
    // One that has ended by itself meanwhile is refused.
    .map(([id]) => control.command(`CLOSECIRCUIT ${id}`).catch(ignoring('tor_refused')));
  await Promise.all(closing);
}

/** Whether the user has none left to `target`. */
async function cutConnections(
  target: Exclude<Endpoint, { path: string }>,
  uid: number,
): Promise<boolean> {
  const ports = await sourcePorts(target.port, uid);
  for (let at = 0; at < ports.length; at += BATCH) {
    const sources = ports.slice(at, at + BATCH).map((port) => `sport = :${port}`);
    const filter = `dst ${formatEndpoint(target)} and ( ${sources.join(' or ')} )`;
    await outputOf(['ss', '--kill', '--tcp', '--numeric', filter]);
  }
  return !(await sourcePorts(target.port, uid)).some((port) => ports.includes(port));
}

/** Of the user's connections to that port. proc_net(5) has the columns. */
async function sourcePorts(port: number, uid: number): Promise<number[]> {
  const read = (name: string) => readFile(`/proc/net/${name}`, 'utf8').catch(() => '');
  const portOf = (address = ''): number => Number.parseInt(address.split(':')[1] ?? '', 16);
  return ((await read('tcp')) + (await read('tcp6')))
    .split('\n')
    .map((line) => line.trim().split(/\s+/))
    .filter((it) => portOf(it[2]) === port && OPEN.test(it[3] ?? '') && it[7] === String(uid))
    .map((it) => portOf(it[1]));
}
