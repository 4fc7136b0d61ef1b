/** What a holder of the admin secret can read and do. */

import { messageOf } from '../../sdk-ts/errors.js';
import { toBase64url } from '../../sdk-ts/wire/bytes.js';
import { KEY_CLASSES } from '../../sdk-ts/wire/issuer-directory.js';
import type { Core } from '../gate/core.js';
import { MODES } from '../policy/policy.js';
import type { Keys, Status } from './answers.js';
import type { History, Sample } from './history.js';
import { formatMetrics, METRICS_TYPE } from './metrics.js';
import { content, json, line, type Reply } from './reply.js';
import { readStatus, type Surroundings } from './status.js';

export interface Route {
  method: 'GET' | 'PUT' | 'POST';
  answer(body: string): Reply | Promise<Reply>;
}

/** The demo's flood of its own sample site. A real gate has none. */
export interface Drill {
  /** Returns false if one is running already. */
  start(): boolean;
  readonly progress: { isRunning: boolean; text: string };
}

export interface RouteOptions extends Surroundings {
  /** Resolves to the failures. */
  publishKeys?: (() => Promise<string[]>) | undefined;
  drill?: Drill | undefined;
}

/** What the live page asks for each second. */
export interface Live {
  status: Status;
  samples: readonly Sample[];
  drill: Drill['progress'] | undefined;
}

export function createRoutes(
  core: Core,
  history: History,
  options: RouteOptions,
): Map<string, Route> {
  const { publishKeys, isDraining, drill } = options;
  const status = (): Status => readStatus(core, options);
  const live = (): Live => ({ status: status(), samples: history.samples, drill: drill?.progress });
  const get = (answer: Route['answer']): Route => ({ method: 'GET', answer });

  function setMode(name: string): Reply {
    const mode = MODES.find((mode) => mode === name);
    if (mode === undefined) return line(400, `the mode must be one of ${MODES.join(', ')}`);
    const { policy, log } = core;
    if (mode !== policy.mode) log(`switched from ${policy.mode} to ${mode} mode`);
    policy.mode = mode;
    if (policy.isEngaged) policy.lanes.challengeStrangers();
    return json(status());
  }

  const routes = new Map<string, Route>([
    ['/metrics', get(async () => content(METRICS_TYPE, await formatMetrics(status())))],
    ['/health', get(() => (isDraining?.() ? line(503, 'draining') : line(200, 'ok')))],
    ['/status', get(() => json(status()))],
    ['/mode', { method: 'PUT', answer: setMode }],
    ['/keys', get(() => json(listKeys(core)))],
    ['/keys/rotate', { method: 'POST', answer: (name) => rotate(core, name, publishKeys) }],
    ['/page/live', get(() => json(live()))],
  ]);
  if (drill) {
    const answer = (): Reply =>
      drill.start() ? line(202, 'started') : line(409, 'a flood is running already');
    routes.set('/page/flood', { method: 'POST', answer });
  }
  return routes;
}

function listKeys({ issuer }: Core): Keys {
  const asTime = (seconds: number): string =>
    new Date(seconds * 1000).toISOString().replace('.000', '');
  return issuer.keys.list().map((key) => ({
    class: key.keyClass,
    type: key.type,
    generation: key.generation,
    notBefore: asTime(key.notBefore),
    notAfter: asTime(key.notAfter),
    issues: key.issues,
    publicKey: toBase64url(key.publicKey),
  }));
}

async function rotate(
  core: Core,
  name: string,
  publishKeys: RouteOptions['publishKeys'],
): Promise<Reply> {
  const keyClass = KEY_CLASSES.find((keyClass) => keyClass === name);
  if (keyClass === undefined) return line(400, `the class must be ${KEY_CLASSES.join(' or ')}`);
  try {
    await core.issuer.keys.rotate(keyClass, publishKeys);
  } catch (error) {
    return line(409, messageOf(error));
  }
  return json(listKeys(core));
}
