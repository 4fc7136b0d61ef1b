import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { unzipSync } from 'fflate';
import { expect, test } from 'vitest';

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

test('it holds the catalogue of each language that it offers', () => {
  const packed = Object.keys(files).filter((name) => name.startsWith('_locales/'));
  const offered = JSON.parse(textOf('languages.json')).map(
    ({ tag }) => `_locales/${tag.replace('-', '_')}/messages.json`,
  );
  expect(packed).toEqual(offered.sort());
});
