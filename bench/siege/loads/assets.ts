import { GATE_PREFIX } from '../../../sdk-ts/wire/names.js';
import { Circuit } from '../circuit.js';
import type { Road } from '../roads.js';

const HASHED_NAME = /[\w.-]*[0-9a-f]{12}\.(?:js|wasm)/g;

/** The paths of the files that an engaged gate's challenge page leads to, largest first. */
export async function challengeAssets(road: Road): Promise<string[]> {
  const circuit = new Circuit(road);
  const sizes = new Map<string, number>();
  const unread = [(await circuit.ask('/', { accept: 'text/html' })).body];
  for (const text of unread) {
    for (const name of new Set(text.toString('latin1').match(HASHED_NAME))) {
      const path = `${GATE_PREFIX}assets/${name}`;
      if (sizes.has(path)) continue;
      const { trouble, body } = await circuit.ask(path, {});
      if (trouble) continue;
      sizes.set(path, body.length);
      unread.push(body);
    }
  }
  circuit.close();
  const paths = [...sizes].sort(([, a], [, b]) => b - a).map(([path]) => path);
  if (paths.length === 0) throw new Error('found no solver to load');
  return paths;
}
