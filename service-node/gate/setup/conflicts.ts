/** Whether the operator's own edits stand in the way of taking setup's lines out of a torrc. */

import type { Endpoint } from '../../common/http/endpoint.js';
import { type FileEntry, parsePort, parseTorrc, serviceOption } from '../../tor/torrc-reader.js';
import { leadsTo } from '../checkup/endpoints.js';
import type { SetupRecord } from './record.js';
import type { FoundService } from './services.js';

/**
 * Throws if the site would not work afterwards. `now` are the services as they are, and `after` as
 * they would be. `listeners` are the ports of the gate, which is about to stop.
 */
export function requireRevertible(
  { keys, added }: Pick<SetupRecord, 'keys' | 'added'>,
  listeners: Endpoint[],
  now: FoundService[],
  after: FoundService[],
): void {
  const refuse = ({ file }: FileEntry, line: string, fault: string): never => {
    throw new Error(
      `"${line}" in ${file} is not one of setup's lines, and ${fault}. Remove that line, and run postern setup --undo`,
    );
  };
  const having = (option: string, section: FileEntry[] = []): FileEntry[] =>
    section.filter(({ key }) => serviceOption(key) === option);
  const own = (all: FoundService[]) => all.find(({ service }) => service.keys === keys);

  for (const entry of after.flatMap(({ section }) => having('port', section))) {
    if (listeners.some((at) => leadsTo(parsePort(entry.value).target, at))) {
      refuse(entry, `HiddenServicePort ${entry.value}`, 'would lead to a gate that has gone');
    }
  }

  const written = parseTorrc(added.join('\n'));
  const gated = written.flatMap(([key, value]) =>
    serviceOption(key) === 'port' ? parsePort(value).virtual : [],
  );
  const standing = having('port', own(now)?.section).map(({ value }) => value);
  for (const virtual of gated) {
    const twins = having('port', own(after)?.section).filter(
      ({ value }) => parsePort(value).virtual === virtual,
    );
    const last = having('port', own(now)?.section).find(
      ({ value }) => parsePort(value).virtual === virtual,
    );
    if (last && twins.length === 0) {
      throw new Error(
        `port ${virtual} would lead nowhere, since the comment with its old line has gone from ${last.file}. Point "HiddenServicePort ${last.value}" at the site, and run postern setup --undo`,
      );
    }
    const mine = twins.find(({ value }) => standing.includes(value));
    if (mine && twins.some(({ value }) => !standing.includes(value))) {
      refuse(mine, `HiddenServicePort ${mine.value}`, "would share the port with the site's line");
    }
  }

  const isExport = ([key]: [string, string]) => serviceOption(key) === 'exportcircuitid';
  const exporting = having('exportcircuitid', own(after)?.section).at(-1);
  if (exporting && written.some(isExport) && own(after)?.service.sendsProxyLine) {
    refuse(exporting, 'HiddenServiceExportCircuitID', 'would send the site a PROXY line');
  }
}
