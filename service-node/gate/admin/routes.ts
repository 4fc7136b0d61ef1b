/** What a gate's operator can read and do. */

import { isoTime } from '../../../sdk-ts/common/text.js';
import { messageOf } from '../../../sdk-ts/errors.js';
import { toBase64url } from '../../../sdk-ts/wire/bytes.js';
import { KEY_CLASSES } from '../../../sdk-ts/wire/issuer-directory.js';
import type { Core } from '../core.js';
import { MODES, type Mode } from '../policy/policy.js';
import { describeLatestFlood, type Figure, leadingFigures } from './figures.js';
import { formatMetrics, METRICS_TYPE } from './metrics.js';
import { content, json, line, type Reply, type Route } from './server.js';
import {
  type History,
  type ProcessStatus,
  readStatus,
  type Sample,
  type Status,
} from './status.js';

export type Keys = ReturnType<typeof listKeys>;

/** The demo's flood of its own sample site. A real gate has none. */
export interface DemoFlood {
  /** Returns false if one is running already. */
  start(): boolean;
  readonly progress: { isRunning: boolean; text: string };
}

export interface RouteOptions extends ProcessStatus {
  /** Makes a mode outlast the process. */
  keepMode?(mode: Mode): Promise<void>;
  /** Resolves to the failures. */
  publishKeys?: (() => Promise<string[]>) | undefined;
  demoFlood?: DemoFlood | undefined;
}

/** What the live page asks for each second. */
export interface Live {
  status: Status;
  samples: readonly Sample[];
  figures: Figure[];
  /** The flood that is under way, or else the last, in a sentence. */
  flood: string | undefined;
  demoFlood: DemoFlood['progress'] | undefined;
}

/** The routes that the admin socket and the admin listener share. */
export function createRoutes(core: Core, options: RouteOptions): Map<string, Route> {
  const { isDraining } = options;
  const status = (): Status => readStatus(core, options);

  async function setMode(name: string): Promise<Reply> {
    const mode = MODES.find((mode) => mode === name);
    if (mode === undefined) return line(400, `the mode must be one of ${MODES.join(', ')}`);
    const { policy, log } = core;
    if (mode !== policy.mode) log(`switched from ${policy.mode} to ${mode} mode`);
    policy.mode = mode;
    await options.keepMode?.(mode);
    return json(status());
  }

  return new Map<string, Route>([
    ['/health', { GET: () => (isDraining?.() ? line(503, 'draining') : line(200, 'ok')) }],
    ['/status', { GET: () => core.monitor.check('command').then(() => json(status())) }],
    ['/mode', { PUT: setMode }],
    ['/keys', { GET: () => json(listKeys(core)) }],
    ['/keys/rotate', { POST: (name) => rotate(core, name, options) }],
  ]);
}

/** Those, and the metrics and the live page's. */
export function listenerRoutes(
  core: Core,
  history: History,
  options: RouteOptions,
): Map<string, Route> {
  const { demoFlood } = options;
  const checked = (): Promise<Status> =>
    core.monitor.check('poller').then(() => readStatus(core, options));
  const live = (status: Status): Live => ({
    status,
    samples: history.samples,
    figures: leadingFigures(status),
    flood: describeLatestFlood(status),
    demoFlood: demoFlood?.progress,
  });
  const routes = new Map<string, Route>([
    ...createRoutes(core, options),
    ['/metrics', { GET: async () => content(METRICS_TYPE, await formatMetrics(await checked())) }],
    ['/page/live', { GET: async () => json(live(await checked())) }],
  ]);
  const flood = (): Reply =>
    demoFlood?.start() ? line(202, 'started') : line(409, 'a flood is running already');
  if (demoFlood) routes.set('/page/flood', { POST: flood });
  return routes;
}

/** Only for the socket: a key must not cross a port. */
export function addAccessRoutes(routes: Map<string, Route>, { accessKeys, clock }: Core): void {
  const { list } = accessKeys;
  const handler = (action: (name: string) => Promise<unknown>) => async (name: string) => {
    try {
      const result = await action(name);
      await accessKeys.refresh();
      return json(result ?? null);
    } catch (error) {
      return line(409, messageOf(error));
    }
  };
  routes.set('/access', { GET: handler(() => list.list()) });
  routes.set('/access/add', { POST: handler((name) => list.add(name, clock())) });
  routes.set('/access/revoke', { POST: handler((name) => list.revoke(name)) });
}

function listKeys({ issuer }: Core) {
  return issuer.keys.list().map((key) => ({
    class: key.keyClass,
    type: key.type,
    generation: key.generation,
    notBefore: isoTime(key.notBefore),
    notAfter: isoTime(key.notAfter),
    issues: key.issues,
    publicKey: toBase64url(key.publicKey),
  }));
}

async function rotate(core: Core, name: string, { publishKeys }: RouteOptions): Promise<Reply> {
  const keyClass = KEY_CLASSES.find((keyClass) => keyClass === name);
  if (keyClass === undefined) return line(400, `the class must be ${KEY_CLASSES.join(' or ')}`);
  try {
    await core.issuer.keys.rotate(keyClass, publishKeys);
  } catch (error) {
    return line(409, messageOf(error));
  }
  return json(listKeys(core));
}
