import { readFileSync } from 'node:fs';
import { expect, test } from '@playwright/test';
import { EXTENSION_ID } from '#service/demo/browser/browser.js';

test("the demo presets its directory under the extension's own id", () => {
  const manifest = readFileSync(new URL('../../extension/manifest.json', import.meta.url));
  expect(EXTENSION_ID).toBe(JSON.parse(manifest).browser_specific_settings.gecko.id);
});
