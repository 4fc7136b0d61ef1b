import { execFileSync } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { unzipSync } from 'fflate';
import { expect, onTestFinished, test } from 'vitest';

const root = fileURLToPath(new URL('../../', import.meta.url));
const XPI = 'dist/xpi/postern.xpi';
const archive = readFileSync(join(root, XPI));
const files = unzipSync(archive);
const textOf = (name) => Buffer.from(files[name]).toString();
const sourceOf = (path) => readFileSync(join(root, path), 'utf8');

test('it asks for three permissions and onion sites, and offers pages nothing to probe', () => {
  const manifest = JSON.parse(textOf('manifest.json'));
  expect(manifest.permissions).toEqual(['storage', 'webRequest', 'webRequestBlocking']);
  expect(manifest.host_permissions).toEqual(['*://*.onion/*']);
  expect(manifest).not.toHaveProperty('web_accessible_resources');
  expect(manifest).not.toHaveProperty('content_scripts');
  expect(manifest.version).toBe(JSON.parse(sourceOf('package.json')).version);
});

test('bundled again in another folder and time zone, it is the same bytes', () => {
  const copy = mkdtempSync(join(tmpdir(), 'postern-xpi-'));
  onTestFinished(() => rmSync(copy, { recursive: true }));
  const inputs = ['package.json', 'webpack.config.js', 'scripts', 'extension'];
  const compiled = ['dist/extension', 'dist/sdk-ts', 'dist/wasm-core'];
  // Bundled libraries are copied, since their paths would differ through a link.
  const libraries = ['@noble', '@scure', 'valibot', 'p-limit', 'yocto-queue'];
  for (const path of [...inputs, ...compiled, ...libraries.map((name) => `node_modules/${name}`)]) {
    cpSync(join(root, path), join(copy, path), { recursive: true });
  }
  for (const tool of ['webpack', 'fflate']) {
    symlinkSync(join(root, 'node_modules', tool), join(copy, 'node_modules', tool));
  }
  const build = `import webpack from 'webpack'; import configs from './webpack.config.js';
    webpack(configs.find(({ name }) => name === 'extension'), () => {});`;
  execFileSync(process.execPath, ['--input-type=module', '-e', build], {
    cwd: copy,
    env: { ...process.env, TZ: 'Pacific/Kiritimati' },
  });
  expect(readFileSync(join(copy, XPI)).equals(archive)).toBe(true);
});

test('it holds the catalogue of each language that it offers', () => {
  const packed = Object.keys(files).filter((name) => name.startsWith('_locales/'));
  const offered = JSON.parse(textOf('languages.json')).map(
    ({ tag }) => `_locales/${tag.replace('-', '_')}/messages.json`,
  );
  expect(packed).toEqual(offered.sort());
});
