import { readFileSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';
import { listFiles } from '../lib/files.js';

/**
 * Which other folders each one may import. e2e, bench and fuzz may import anything.
 * @type {Record<string, string[]>}
 */
const MAY_IMPORT = {
  'wasm-core': [],
  'sdk-ts': ['wasm-core'],
  extension: ['sdk-ts'],
  'service-node': ['sdk-ts', 'wasm-core'],
};
const CODE_FOLDERS = [...Object.keys(MAY_IMPORT), 'e2e', 'bench', 'fuzz', 'scripts'];

const SOURCE_FILE = /\.[cm]?[jt]s$/;
const GENERATED = ['node_modules', 'target', 'pkg'];

// TypeScript 7 offers no parser to call, so these match text, in comments too.
const MODULE_REFERENCES = [
  /\b(?:from|import)\s*['"]([^'"\n]+)['"]/g,
  /\b(?:import|require|import\.meta\.resolve)\s*\(\s*(?:\/\*.*?\*\/\s*)?['"`]([^'"`\n]+)['"`]/g,
  /\bnew URL\(\s*['"`]([^'"`\n]+)['"`]\s*,\s*import\.meta\.url/g,
  /<reference path=['"]([^'"\n]+)['"]/g,
];

/** @typedef {string | null | { [condition: string]: Target }} Target */
/** @typedef {{ name: string, imports: Record<string, Target>, exports: Record<string, Target> }} Manifest */

/**
 * One line for each import in the clone at `root` that reaches a folder it may not.
 * @param {string} root
 */
export function importViolations(root) {
  /** @type {Manifest} */
  const manifest = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
  const violations = [];
  for (const [folder, allowed] of Object.entries(MAY_IMPORT)) {
    const forbidden = CODE_FOLDERS.filter((other) => other !== folder && !allowed.includes(other));
    for (const name of listFiles(join(root, folder), GENERATED)) {
      if (!SOURCE_FILE.test(name)) continue;
      const file = join(folder, name);
      for (const { specifier, line } of references(readFileSync(join(root, file), 'utf8'))) {
        const reached = targets(specifier, file, manifest)
          .map((target) => folderOf(relative(root, resolve(root, target))))
          .find((other) => forbidden.includes(other));
        if (reached)
          violations.push(`${file}:${line}: ${folder} may not import ${reached} (${specifier})`);
      }
    }
  }
  return violations;
}

/** @param {string} source */
function references(source) {
  return MODULE_REFERENCES.flatMap((pattern) => [...source.matchAll(pattern)]).map((match) => ({
    specifier: match[1] ?? '',
    line: source.slice(0, match.index).split('\n').length,
  }));
}

/**
 * The paths, from the root, that `specifier` can stand for in `file`; none for another package.
 * @param {string} specifier
 * @param {string} file
 * @param {Manifest} manifest
 */
function targets(specifier, file, { name, imports, exports }) {
  if (specifier.startsWith('.')) return [join(dirname(file), specifier)];
  if (specifier.startsWith('#')) return lookUp(imports, specifier);
  if (`${specifier}/`.startsWith(`${name}/`)) return lookUp(exports, specifier.replace(name, '.'));
  return [];
}

/**
 * @param {Record<string, Target>} map the "imports" or "exports" of package.json
 * @param {string} key
 */
function lookUp(map, key) {
  return Object.entries(map).flatMap(([pattern, target]) => {
    const [prefix = '', suffix] = pattern.split('*');
    if (suffix === undefined ? key !== pattern : !key.startsWith(prefix)) return [];
    return underAnyCondition(target).map((path) => path.replace('*', key.slice(prefix.length)));
  });
}

/**
 * @param {Target} target
 * @returns {string[]}
 */
function underAnyCondition(target) {
  if (typeof target === 'string') return [target];
  return Object.values(target ?? {}).flatMap(underAnyCondition);
}

/**
 * The source folder of a path, taking built code as the folder it was built from.
 * @param {string} path
 */
function folderOf(path) {
  const [first = '', second = ''] = path.split(sep);
  return first === 'dist' ? second : first;
}
