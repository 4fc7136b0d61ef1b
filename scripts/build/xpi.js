/** Packs the extension. The archive depends on the files' names and contents and nothing else. */

import { readFileSync } from 'node:fs';
import { zip } from './zip.js';

const ROOT = new URL('../../', import.meta.url);

/** @type {WeakMap<object, string[]>} */
const copiedBy = new WeakMap();

/**
 * The paths in the repository that `packExtension` copies, if it is among `plugins`.
 * @param {unknown[]} plugins
 */
export function copiedFiles(plugins) {
  return plugins.flatMap((plugin) => copiedBy.get(Object(plugin)) ?? []);
}

/**
 * A webpack plugin that adds the files which need no bundling, then an archive of everything.
 *
 * @param {string} archiveName
 * @param {Record<string, string>} copies From a name in the archive to a path in the repository.
 * @returns {import('webpack').WebpackPluginFunction}
 */
export function packExtension(archiveName, copies) {
  /** @type {import('webpack').WebpackPluginFunction} */
  const plugin = ({ hooks, webpack: { Compilation, sources } }) => {
    hooks.thisCompilation.tap('xpi', (compilation) => {
      const stage = Compilation.PROCESS_ASSETS_STAGE_REPORT;
      compilation.hooks.processAssets.tapPromise({ name: 'xpi', stage }, async () => {
        for (const [name, path] of Object.entries(copies)) {
          compilation.emitAsset(name, new sources.RawSource(readFileSync(new URL(path, ROOT))));
        }
        const assets = compilation.getAssets();
        const files = Object.fromEntries(assets.map(({ name, source }) => [name, source.buffer()]));
        compilation.emitAsset(archiveName, new sources.RawSource(await zip(files)));
      });
    });
  };
  copiedBy.set(plugin, Object.values(copies));
  return plugin;
}
