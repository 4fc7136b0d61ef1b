/** Reads the manual and the repository's own guides, for the tests that keep them true. */

import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

// Relative to the built file, in dist/e2e/support.
export const ROOT = fileURLToPath(new URL('../../../', import.meta.url));

export const PAGES = [
  'README.md',
  'CONTRIBUTING.md',
  'SECURITY.md',
  ...readdirSync(join(ROOT, 'docs'), { recursive: true, encoding: 'utf8' })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`)
    .sort(),
];

export interface Block {
  page: string;
  line: number;
  language: string;
  text: string;
}

const FENCED = /^( *)(`{3,}|~{3,}) *(\S*).*\n([\s\S]*?)^ *\2 *$/gm;

export function readSource(path: string): string {
  return readFileSync(join(ROOT, path), 'utf8');
}

export function blocksOf(page: string): Block[] {
  const source = readSource(page);
  return [...source.matchAll(FENCED)].map(
    ({ 1: indent, 3: language = '', 4: body = '', index }) => ({
      page,
      line: source.slice(0, index).split('\n').length,
      language,
      text: body.replace(new RegExp(`^${indent}`, 'gm'), ''),
    }),
  );
}

/** The page without its fenced blocks. */
export function proseOf(page: string): string {
  return readSource(page).replace(FENCED, '');
}

/** One for each line of a shell block, with continued lines joined and comments left out. */
export function commandsOf({ text }: Block): string[] {
  return text
    .replace(/\\\n\s*/g, '')
    .split('\n')
    .map((line) => line.replace(/(^|\s)# .*/, '').trim())
    .filter((line) => line !== '');
}

/** Replaces each key with its value in one pass. Of keys that start together, the longest wins. */
export function substitute(text: string, replacements: Record<string, string>): string {
  const keys = Object.keys(replacements)
    .sort((a, b) => b.length - a.length)
    .map((key) => key.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'))
    // A port's digits may also turn up inside a random key.
    .map((key) => (/^\d+$/.test(key) ? `\\b${key}\\b` : key));
  const anyKey = new RegExp(`(?:${keys.join('|')})(?!\\d)`, 'g');
  return text.replace(anyKey, (key) => replacements[key] ?? key);
}
