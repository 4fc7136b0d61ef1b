import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { build } from './build/index.js';
import { lintExtension } from './checks/extension.js';
import { checkRebuild } from './checks/rebuild.js';
import { dist, root } from './lib/paths.js';
import { outputOf } from './lib/programs.js';
import { Failure, script } from './lib/script.js';
import { pinnedArchitectures, updatePins } from './release/conda-packages.js';
import { manifestIn } from './release/files.js';
import { PARTS, PARTS_WITH_NODE, writeRelease } from './release/index.js';
import { requirePackingTools } from './release/tools.js';
import { setUp } from './setup/index.js';

const USAGE = `usage: npm run release [-- [PART...] [--fast] [--rebuild [NODE]]]
       npm run release -- --update-pins
The parts are ${PARTS.join(', ')}. With none named, all are made.`;

await script(async (args) => {
  const { parts, fast, rebuildOn, pinsOnly } = readArguments(args);
  if (pinsOnly) return updatePins();
  const holdsNode = parts.some((part) => PARTS_WITH_NODE.includes(part));
  const architectures = holdsNode ? pinnedArchitectures() : [];
  requirePackingTools(parts, architectures);

  const toolchain = await setUp();
  await build(toolchain);
  if (parts.includes('extension')) await lintExtension(join(dist, 'xpi'));
  const folder = join(root, 'release');
  const names = await writeRelease(folder, toolchain, { parts, architectures, fast });
  for (const name of names) console.log(join(folder, name));
  if (rebuildOn) {
    const stem = join(folder, `postern-${manifestIn(root).version}`);
    await checkRebuild(readFileSync(`${stem}-source.zip`), readFileSync(`${stem}.xpi`), rebuildOn);
  }
});

/** @param {string[]} args */
function readArguments(args) {
  const { values, positionals } = parseArgs({ args, strict: false });
  const { fast, rebuild, 'update-pins': pinsOnly, ...unknown } = values;
  const named = positionals.filter((word) => PARTS.includes(word));
  const others = positionals.filter((word) => !PARTS.includes(word));
  const parts = named.length > 0 ? named : PARTS;
  if (
    Object.keys(unknown).length > 0 ||
    Object.values(values).some((value) => value !== true) ||
    others.length > (rebuild ? 1 : 0) ||
    (pinsOnly && args.length > 1)
  ) {
    throw new Failure(USAGE, 2);
  }
  if (rebuild && !parts.includes('extension')) {
    throw new Failure('--rebuild builds the extension again, so name that part too', 2);
  }
  const rebuildOn = rebuild ? findNode(others[0]) : undefined;
  return { parts, fast: Boolean(fast), rebuildOn, pinsOnly };
}

function findNode(given = process.execPath) {
  // npm has changed the folder, but says which one the user is in.
  const node = outputOf(
    [given, '--print', 'process.execPath'],
    resolve(process.env.INIT_CWD ?? '.'),
  );
  if (!node) throw new Failure(`${given} is no Node that runs here`, 2);
  return node;
}
