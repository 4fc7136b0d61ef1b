import { readdirSync, readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';

const FOLDER = new URL('../', import.meta.url);
const read = (path) => readFileSync(new URL(path, FOLDER), 'utf8');
const folderOf = (tag) => tag.replace('-', '_');
const catalogueOf = (tag) => JSON.parse(read(`_locales/${folderOf(tag)}/messages.json`));

const tags = JSON.parse(read('ui/languages.json')).map(({ tag }) => tag);
const english = catalogueOf('en');
const stemOf = (key) => key.replace(/_(zero|one|two|few|many|other)$/, '');
const stemsOf = (catalogue) => [...new Set(Object.keys(catalogue).map(stemOf))].sort();
const placeholdersIn = ({ message }) => (message.match(/\{[^}]*\}|[{}$]/g) ?? []).sort();

test('each catalogue is in the list of languages', () => {
  expect(readdirSync(new URL('_locales', FOLDER)).sort()).toEqual(tags.map(folderOf).sort());
});

describe.each(tags)('the catalogue for %s', (tag) => {
  const catalogue = catalogueOf(tag);
  const rules = new Intl.PluralRules(tag);
  const numbersOf = new Map([['other', []]]);
  for (let count = 0; count <= 200; count++) {
    const form = rules.select(count);
    numbersOf.set(form, [...(numbersOf.get(form) ?? []), count]);
  }

  test('has every message, and of a plural either every form or just one for all', () => {
    expect(stemsOf(catalogue)).toEqual(stemsOf(english));
    for (const stem of stemsOf(english)) {
      const keys = Object.keys(catalogue).filter((key) => stemOf(key) === stem);
      const forms = Array.from(numbersOf.keys(), (form) => `${stem}_${form}`).sort();
      expect(stem in english ? [[stem]] : [forms, [`${stem}_other`]]).toContainEqual(keys.sort());
    }
    expect(catalogue.description.message.length).toBeLessThanOrEqual(132);
  });

  test('has the same placeholders', () => {
    for (const [key, entry] of Object.entries(catalogue)) {
      const stem = stemOf(key);
      // A form for a single number may spell it out.
      const isSpelt = numbersOf.get(key.slice(stem.length + 1))?.length === 1;
      const needed = (it) => placeholdersIn(it).filter((name) => !(isSpelt && name === '{count}'));
      expect(entry.message, key).toMatch(/\S/);
      expect(needed(entry), key).toEqual(needed(english[stem] ?? english[`${stem}_other`]));
    }
  });
});

test('each English message tells a translator what it is for', () => {
  expect(Object.keys(english).filter((key) => !english[key].description)).toEqual([]);
});

// The compiler checks the keys in scripts.
test('the pages hold nothing but keys, and no message is unused', () => {
  const sources = (ending) =>
    readdirSync(FOLDER, { recursive: true })
      .filter((path) => path.endsWith(ending))
      .map(read)
      .join('');
  const found = (text, pattern) => Array.from(text.matchAll(pattern), ([, key]) => key);
  const inPages = found(sources('.html'), />\s*([^<\s][^<]*?)\s*</g);
  expect(inPages.filter((key) => !(key in english))).toEqual([]);

  const withoutIds = sources('.ts').replace(/\b(element|say|fill)(<\w+>)?\('[\w-]+'/g, '');
  const used = [
    ...inPages,
    ...found(withoutIds, /'(\w+)'/g),
    ...found(read('manifest.json'), /__MSG_(\w+)__/g),
  ];
  expect(stemsOf(english).filter((stem) => !used.includes(stem))).toEqual([]);
});
