/**
 * A stand-in for NoScript as Tor Browser sets it up, made of the scripts in `e2e/noscript/add-on`.
 * At Safer a pref takes WebAssembly from pages, since that reaches their Workers too.
 */

import { readFile } from 'node:fs/promises';
import type { Page } from '@playwright/test';
import { zipSync } from 'fflate';
import { installTemporaryAddOn } from './firefox-ui.js';

// Relative to the built file, in dist/e2e/support.
const SOURCES = new URL('../../../e2e/noscript/add-on/', import.meta.url);

export type SecurityLevel = 'standard' | 'safer' | 'safest';

/** The cross-tab protection guards against tabs that may run script, and at Safest none may. */
const SCRIPTS: Record<SecurityLevel, { background: string[]; content: string[] }> = {
  standard: { background: ['cross-tab.js'], content: [] },
  safer: { background: ['cross-tab.js'], content: [] },
  safest: { background: ['block-scripts.js'], content: ['show-fallbacks.js'] },
};

/**
 * Resolves once it is at work. Firefox applies add-ons' changes to a request in the order in which
 * they started, so installing it again gives it the last word.
 */
export async function installNoScript(page: Page, level: SecurityLevel): Promise<void> {
  const { background, content } = SCRIPTS[level];
  const everyPage = { matches: ['*://*/*'], all_frames: true, run_at: 'document_start' };
  const manifest = {
    manifest_version: 2,
    name: 'Stand-in for NoScript',
    version: '1',
    browser_specific_settings: { gecko: { id: 'noscript-stand-in@postern.invalid' } },
    permissions: ['*://*/*', 'tabs', 'webNavigation', 'webRequest', 'webRequestBlocking'],
    background: { scripts: background },
    content_scripts: content.map((script) => ({ ...everyPage, js: [script] })),
  };
  const files: Record<string, Buffer> = { 'manifest.json': Buffer.from(JSON.stringify(manifest)) };
  for (const name of [...background, ...content])
    files[name] = await readFile(new URL(name, SOURCES));
  await installTemporaryAddOn(page, zipSync(files));
}
