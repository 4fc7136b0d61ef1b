import fc from 'fast-check';
import { expect, test } from 'vitest';
import { applyEdits, revertEdit } from '#service/tor/torrc-editor.js';
import { parseEntries, parseTorrc } from '#service/tor/torrc-reader.js';

const ADDED = ['HiddenServicePort 80 127.0.0.1:7480', 'HiddenServiceMaxStreams 128'];
const ORIGINAL = 'HiddenServiceDir /a\nHiddenServicePort 80 \\\n\n';

function replacing(file, index, owner = 'postern') {
  const entry = parseEntries(file.toString())[index];
  return { owner, remove: [entry], add: [{ above: entry.first, lines: ADDED }] };
}

const edited = (text) => applyEdits(Buffer.from(text), [replacing(text, 1)]).toString();
const reverted = (text) => revertEdit(Buffer.from(text), 'postern', ADDED).toString();

test('new lines take the place of an old one, with the line ends of the file', () => {
  expect(edited('HiddenServiceDir /a\r\n  hiddenserviceport 80 # web').split('\r\n')).toEqual([
    'HiddenServiceDir /a',
    'HiddenServicePort 80 127.0.0.1:7480 # added by postern setup (postern)',
    'HiddenServiceMaxStreams 128 # added by postern setup (postern)',
    '# replaced by postern setup (postern):   hiddenserviceport 80 # web',
  ]);
});

test.each([
  ['adds lines', (text) => `Log notice stdout\n${text}NumCPUs 1\n`],
  ['changes the line ends', (text) => text.replaceAll('\n', '\r\n')],
  ['indents', (text) => text.replace(/^(?=.*Hidden)/gm, '\t')],
  ['trims the lines', (text) => text.replace(/ +$/gm, '')],
  ['respells', (text) => text.replaceAll('HiddenServiceMaxStreams ', 'hiddenservicemaxstreams  ')],
])('an operator who %s meanwhile keeps that', (_, change) => {
  expect(reverted(change(edited(ORIGINAL)))).toBe(change(ORIGINAL));
});

test('an added line whose value has been changed stays', () => {
  expect(parseTorrc(reverted(edited(ORIGINAL).replace('128', '64')))).toEqual([
    ['hiddenservicedir', '/a'],
    ['hiddenservicemaxstreams', '64'],
    ['hiddenserviceport', '80'],
  ]);
});

test('in any torrc, edits change only their entries, and are taken back in any order', () => {
  const entry = fc.constantFrom(
    'Key value',
    '\t+KEY\tvalue  # caf\xe9 \xff\xfe',
    'Key "a # b"',
    'Key a \\\n# between\n b',
    'Key a \\\n',
    '# Key value \\\nKey',
    '\n \nKey',
  );
  const file = fc
    .tuple(fc.array(entry, { minLength: 2 }), fc.constantFrom('\n', '\r\n'), fc.boolean())
    .map(([entries, end, hasLast]) =>
      (entries.join('\n') + (hasLast ? '\n' : '')).replaceAll('\n', end),
    )
    .map((text) => Buffer.from(text, 'latin1'));
  const property = fc.property(
    file,
    fc.nat(),
    fc.nat(),
    fc.boolean(),
    (bytes, a, b, isReversed) => {
      const settings = parseTorrc(bytes.toString());
      const places = [a % settings.length, b % settings.length];
      fc.pre(places[0] !== places[1]);
      // One owner's name begins with the other's.
      const edits = places.map((at, which) =>
        replacing(bytes, at, ['postern', 'postern@b'][which]),
      );
      const both = applyEdits(bytes, edits);
      const added = parseTorrc(ADDED.join('\n'));
      expect(parseTorrc(both.toString())).toEqual(
        settings.flatMap((setting, at) => (places.includes(at) ? added : [setting])),
      );

      const [first, second] = isReversed ? edits.toReversed() : edits;
      const one = revertEdit(both, first.owner, ADDED);
      expect(one).toEqual(applyEdits(bytes, [second]));
      expect(revertEdit(one, first.owner, ADDED)).toEqual(one);
      expect(revertEdit(one, second.owner, ADDED)).toEqual(bytes);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 500 });
});
