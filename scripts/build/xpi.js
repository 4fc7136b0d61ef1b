/** Packs the extension. The archive depends on the files' names and contents and nothing else. */

import { readFileSync } from 'node:fs';
import { zipSync } from 'fflate';

const ROOT = new URL('../../', import.meta.url);

/** A zip holds local time, so a local date gives the same bytes in every time zone. */
const FIXED_DATE = new Date(2000, 0, 1, 12);

/**
 * A webpack plugin that adds the files which need no bundling, then an archive of everything.
 *
 * @param {string} archiveName
 * @param {Record<string, string>} copies From a name in the archive to a path in the repository.
 * @returns {import('webpack').WebpackPluginFunction}
 */
export function packExtension(archiveName, copies) {
  return ({ hooks, webpack: { Compilation, sources } }) => {
    hooks.thisCompilation.tap('xpi', (compilation) => {
      const stage = Compilation.PROCESS_ASSETS_STAGE_REPORT;
      compilation.hooks.processAssets.tap({ name: 'xpi', stage }, () => {
        for (const [name, path] of Object.entries(copies)) {
          compilation.emitAsset(name, new sources.RawSource(readFileSync(new URL(path, ROOT))));
        }
        const assets = compilation.getAssets().toSorted((a, b) => (a.name < b.name ? -1 : 1));
        const files = Object.fromEntries(assets.map(({ name, source }) => [name, source.buffer()]));
        const archive = zipSync(files, { level: 9, mtime: FIXED_DATE });
        compilation.emitAsset(archiveName, new sources.RawSource(Buffer.from(archive)));
      });
    });
  };
}
