/** The part of the build that the demo needs. What it compiles, a later full build keeps. */

import { join, sep } from 'node:path';
import { listFiles } from '../lib/files.js';
import { markPartial } from '../lib/partial-mark.js';
import { dist } from '../lib/paths.js';
import { say } from '../lib/script.js';
import { together } from '../lib/together.js';
import { bundleMatcher, loadBundleConfigs, runWebpack } from './bundles.js';
import { buildAll, withBuildLock } from './index.js';
import { STAND_INS } from './stand-ins.js';
import { bundleIfStale, compile } from './steps.js';
import { startModules } from './wasm.js';

/** The bundles that a gate serves. */
const PAGES = join(dist, 'page');
/** The demo's flags that open Firefox. The extension holds nearly every module. */
const OPENS_BROWSER = /^--(browser|level|firefox)(=|$)/;

/** @param {string[]} args of `postern demo` */
export function needsExtension(args) {
  return args.some((arg) => OPENS_BROWSER.test(arg));
}

/**
 * Builds what `postern demo` needs for `args`. A full build is kept full and up to date.
 * @param {string} toolchain
 * @param {string[]} args
 */
export function buildForDemo(toolchain, args) {
  return withBuildLock(async () => {
    const isFull = needsExtension(args) || (await hasOtherBundles());
    await (isFull ? buildAll(toolchain) : buildPart(toolchain));
  });
}

async function hasOtherBundles() {
  const isBundle = await bundleMatcher();
  return listFiles(dist)
    .map((file) => join(dist, file))
    .some((path) => isBundle(path) && !isInPages(path));
}

/** @param {string} path */
function isInPages(path) {
  return `${path}${sep}`.startsWith(`${PAGES}${sep}`);
}

/** @param {string} toolchain */
async function buildPart(toolchain) {
  markPartial();
  const pages = (await loadBundleConfigs()).filter(({ output }) => isInPages(output?.path ?? ''));
  const modules = startModules(toolchain, STAND_INS);
  // A stand-in has no types to check against.
  const compiled = compile('tsc-demo', ['--noCheck', '--declaration', 'false']);
  // The pages hold no other module, so they are bundled while the rest compile.
  const bundled = together([compiled, modules.solver]).then(() =>
    bundleIfStale('bundles-demo', toolchain, () => runWebpack(pages)),
  );
  await together([...Object.values(modules), bundled]);
  say('built what the demo needs; "npm run build" builds the rest');
}
