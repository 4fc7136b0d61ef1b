import { existsSync, mkdirSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { build } from './build/index.js';
import { fuzzCrate } from './lib/cargo.js';
import { root } from './lib/paths.js';
import { outputOf, run } from './lib/programs.js';
import { Failure, failureOf, say, script } from './lib/script.js';
import { together } from './lib/together.js';
import { setUp } from './setup/index.js';

const USAGE = 'usage: npm run fuzz -- [TARGET...] [--seconds N] [--jobs N] [--replay FILE]';
const output = join(fuzzCrate, 'target');
const results = join(output, 'corpus');

/** What `cargo fuzz` passes without a sanitizer, which safe Rust does not need. */
const COVERAGE = [
  ...['--cfg', 'fuzzing', '-Cpasses=sancov-module'],
  ...['level=4', 'inline-8bit-counters', 'pc-table', 'trace-compares'].map(
    (option) => `-Cllvm-args=-sanitizer-coverage-${option}`,
  ),
];

/** @typedef {{ seconds: string, replay?: string }} Options */
/** @typedef {Record<string, (options: Options) => Promise<void>>} Fuzzers */

/** @returns {Promise<Fuzzers>} */
async function typeScriptFuzzers() {
  const { TARGETS } = await import(pathToFileURL(join(root, 'fuzz/targets/index.js')).href);
  return fuzzersFor(Object.keys(TARGETS), (name, { seconds, replay }) => {
    const task = replay ? ['0', replay] : [seconds, join(results, `${name}-finding`)];
    return run([process.execPath, 'fuzz/run.js', name, ...task]);
  });
}

/** @returns {Promise<Fuzzers>} */
async function rustFuzzers() {
  // With a target named, the flags do not reach build scripts, which have no libFuzzer to link.
  const host = outputOf(['rustc', '--print=host-tuple']) ?? '';
  await run(['cargo', 'build', '--locked', '--target', host, '--target-dir', output], {
    cwd: fuzzCrate,
    env: { CARGO_ENCODED_RUSTFLAGS: COVERAGE.join('\x1f') },
  });
  const program = join(output, host, 'debug/parsers');
  const names = outputOf([program])?.split('\n');
  if (!names) throw new Failure(`${program} does not list its targets`);
  return fuzzersFor(names, (name, { seconds, replay }) => {
    const corpus = join(results, name);
    mkdirSync(corpus, { recursive: true });
    const limits = [`-max_total_time=${seconds}`, '-max_len=65536', '-timeout=10'];
    const reports = ['-verbosity=0', '-print_final_stats=1', `-artifact_prefix=${corpus}-`];
    return run([program, ...limits, ...reports, replay || corpus], {
      env: { FUZZ_TARGET: name, FUZZ_CORPUS: corpus },
    });
  });
}

/**
 * @param {string[]} names
 * @param {(name: string, options: Options) => Promise<void>} fuzz
 * @returns {Fuzzers}
 */
function fuzzersFor(names, fuzz) {
  return Object.fromEntries(names.map((name) => [name, fuzz.bind(undefined, name)]));
}

/** @param {string[]} args */
function readArguments(args) {
  try {
    const { positionals, values } = parseArgs({
      args,
      allowPositionals: true,
      options: {
        seconds: { type: 'string', default: '60' },
        jobs: { type: 'string', default: '1' },
        replay: { type: 'string' },
      },
    });
    for (const name of /** @type {const} */ (['seconds', 'jobs'])) {
      if (!/^[1-9]\d{0,6}$/.test(values[name])) throw new Error(`--${name} takes a whole number`);
    }
    const replay = values.replay && resolve(process.env.INIT_CWD ?? '', values.replay);
    if (replay && (positionals.length !== 1 || !existsSync(replay))) {
      throw new Error('--replay takes one target and a file that exists');
    }
    return { names: positionals, seconds: values.seconds, jobs: Number(values.jobs), replay };
  } catch (error) {
    throw new Failure(`${/** @type {Error} */ (error).message}\n${USAGE}`, 2);
  }
}

await script(async (args) => {
  const { names, jobs, ...options } = readArguments(args);
  await build(await setUp());
  const fuzzers = await typeScriptFuzzers();
  const isKnown = (/** @type {string} */ name) => Object.hasOwn(fuzzers, name);
  if (names.length === 0 || !names.every(isKnown)) Object.assign(fuzzers, await rustFuzzers());
  if (!names.every(isKnown)) {
    throw new Failure(`the targets are ${Object.keys(fuzzers).join(', ')}`, 2);
  }

  mkdirSync(results, { recursive: true });
  /** @type {string[]} */
  const failed = [];
  const waiting = Object.entries(fuzzers).filter(
    ([it]) => names.length === 0 || names.includes(it),
  );
  async function takeTurns() {
    for (let next = waiting.shift(); next; next = waiting.shift()) {
      const [name, fuzz] = next;
      say(`fuzzing ${name}`);
      if (await failureOf(() => fuzz(options))) failed.push(name);
    }
  }
  // Each running program listens for the signals that stop it.
  process.setMaxListeners(process.getMaxListeners() + jobs);
  await together(waiting.slice(0, jobs).map(takeTurns));
  if (failed.length > 0) {
    throw new Failure(`findings in ${failed.join(', ')}: --replay repeats the input saved above`);
  }
});
