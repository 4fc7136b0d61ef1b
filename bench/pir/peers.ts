import { spawn } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import { createInterface } from 'node:readline';
import { builtPeer, type Contender, cpuSecondsEach } from '../measure.js';

const PASSES_PER_ROUND = 50;

export async function loadXorPass(): Promise<Contender> {
  const bytes = await readFile(builtPeer('xor-pass/wasm32-unknown-unknown/release/xor_pass.wasm'));
  const pass = (await WebAssembly.instantiate(bytes)).instance.exports.pass as () => number;
  return () =>
    cpuSecondsEach(PASSES_PER_ROUND, () => Array.from({ length: PASSES_PER_ROUND }, pass));
}

export function startSpiral(): { query: Contender; stop(): void } {
  const server = spawn(builtPeer('spiral/release/spiral'), {
    env: { RAYON_NUM_THREADS: '1' },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const lines = createInterface(server.stdout)[Symbol.asyncIterator]();
  return {
    async query() {
      server.stdin.write('\n');
      const { done, value } = await lines.next();
      if (done) throw new Error('Spiral has stopped');
      return Number(value.trim());
    },
    stop: () => server.stdin.end(),
  };
}
