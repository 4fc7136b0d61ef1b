/** A directory inside the test's process, with a clock that the test moves. */

import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { platform } from '#platform';
import { DirectoryClient, httpUploader } from '#sdk/lookup/directory-client.js';
import { loadOnion } from '#sdk/onion/module.js';
import { encodeCommittedKey } from '#sdk/wire/committed-keys.js';
import { DIRECTORY_ROUTES } from '#sdk/wire/directory.js';
import { listen } from '#service/common/http/listener.js';
import { sampleDescriptor } from '#service/demo/sample-descriptors.js';
import { openDirectory } from '#service/directory/directory.js';
import { ServedTable } from '#service/directory/lattice/served-table.js';
import { lookUp } from '../../../sdk-ts/test/support/lookup.js';
import { scratchFolder } from './folder.js';
import { addressOf } from './gate.js';
import { ask } from './http.js';

export const onion = await loadOnion();

const VECTOR_FOLDER = new URL('../../../wasm-core/onion/vectors/', import.meta.url);

/** Descriptors that tor made, each with its `path` and `text`. */
export const VECTORS = JSON.parse(
  readFileSync(new URL('index.json', VECTOR_FOLDER), 'utf8'),
).descriptors.map((vector) => {
  const path = fileURLToPath(new URL(vector.file, VECTOR_FOLDER));
  return { ...vector, path, text: readFileSync(path, 'utf8') };
});

/** When all of them were valid: 08:50 UTC, so that a lookup asks for one period only. */
export const NOW = 1_798_188_600;
export const HOUR = 3600;

export function sample(options) {
  return sampleDescriptor({ now: NOW, ...options });
}

export function tokenKey() {
  return {
    type: 5,
    keyClass: 'work',
    notBefore: NOW,
    notAfter: NOW + 1,
    publicKey: randomBytes(32),
  };
}

/** A signed list of `keys` for the period of `now`; by default a stranger's. */
export function commitments(keys, { expandedKey } = { expandedKey: randomBytes(64) }, now = NOW) {
  const identity = new onion.Identity(expandedKey);
  const period = onion.periodAt(now, 1440);
  const service = new onion.Service(identity.address(), period, 1440);
  const entries = Buffer.concat(keys.map(encodeCommittedKey));
  return onion.Commitments.sign(service, identity.certify(period, 1440), entries);
}

export async function post(server, route, body, headers) {
  const reply = await ask(server, DIRECTORY_ROUTES[route], { method: 'POST', body, headers });
  return { ...reply, code: reply.headers['directory-refusal'] };
}

export async function layoutOf(server) {
  return (await ask(server, DIRECTORY_ROUTES.layout)).body;
}

/** The refusal's code, or `stored`. */
export async function upload(server, what, headers) {
  const [route, body] = what.text === undefined ? ['commit', what] : ['publish', what.text];
  const { status, code } = await post(server, route, body, headers);
  return status === 200 ? 'stored' : code;
}

export function clientOf({ origin }, options) {
  return new DirectoryClient(origin, platform.createTransport(), options);
}

export function uploaderFor(server) {
  return httpUploader(clientOf(server));
}

export function find({ origin, now = NOW }, address, options) {
  const settings = { directories: [origin], ...options };
  return lookUp(
    address,
    settings,
    () => platform.createTransport(),
    () => now,
  );
}

/**
 * The real PIR table, which takes in changes only when `settled` is called. An update costs most of
 * a second however few records it has, so a test should not pay for those that it never looks at.
 */
export function batchedTable(log) {
  return (records) => {
    const table = new ServedTable(records, { capacity: () => 2000, publishSeconds: 0 }, log);
    const changed = new Set();
    return {
      ...table,
      start: () => table.start(),
      close: () => table.close(),
      change: (key) => changed.add(key),
      settled() {
        for (const key of changed) table.change(key);
        changed.clear();
        return table.settled();
      },
    };
  };
}

/** The threads that start from now on. A table starts its builder first, and then its answerer. */
export function watchWorkers() {
  const all = [];
  const onWorker = (worker) => all.push(worker);
  process.on('worker', onWorker);
  onTestFinished(() => void process.off('worker', onWorker));
  return {
    all,
    get builder() {
      return all[0];
    },
    get answerer() {
      return all[1];
    },
  };
}

/**
 * Free of charge unless `options` say otherwise. Its clock stands still at `directory.now`.
 * `requests` holds what the server saw.
 * Lookups see an upload after `core.settled()`, or with `updatesAtOnce` as they do in production.
 */
export async function startDirectory({ now = NOW, updatesAtOnce = false, ...given } = {}) {
  const settings = { price: 0, publishSeconds: 0, data: scratchFolder(), ...given };
  const directory = { now, data: settings.data, log: [], requests: [] };
  const log = (line) => directory.log.push(line);
  directory.workers = watchWorkers();

  const table = updatesAtOnce ? undefined : batchedTable(log);
  const core = await openDirectory(settings, log, () => directory.now, table);
  const handle = (request, response) => {
    directory.requests.push({ request, response });
    core.handle(request, response);
  };
  const listener = await listen(handle, { host: '127.0.0.1', port: 0, log });
  let stopped;
  const stop = () => {
    stopped ??= listener.close().then(() => core.close());
    return stopped;
  };
  onTestFinished(stop);

  /** The text that a lookup gives, once all uploads are visible. */
  const served = async ({ address }) => {
    await core.settled();
    const { descriptor, directories } = await find(directory, address);
    if (directories[0].detail !== null) throw new Error(directories[0].detail);
    return descriptor?.text;
  };
  return Object.assign(directory, addressOf(listener.address), { core, stop, served });
}

/** Keeps tasks of one kind from a table's worker until `release` is called. */
export function holdTasks(worker, kind) {
  const send = worker.postMessage.bind(worker);
  const hold = { held: [], seen: [], isOn: true };
  worker.postMessage = (task, transferred) => {
    hold.seen.push(task.kind);
    if (hold.isOn && task.kind === kind) hold.held.push(task);
    else send(task, transferred);
  };
  hold.release = () => {
    hold.isOn = false;
    for (const task of hold.held) send(task);
  };
  return hold;
}
