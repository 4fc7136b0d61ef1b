/**
 * Edits a torrc so that the edit can be taken back, whatever else has changed since. A new line ends
 * with a comment that names its owner, and an old one is kept as such a comment.
 *
 * It works on bytes, as Latin-1, so that text in any encoding comes through unchanged.
 */

import { type Entry, parseTorrc } from './torrc-reader.js';

export interface Edit {
  /** Entries to turn into comments. */
  remove: Pick<Entry, 'first' | 'last'>[];
  /** Each goes above the first line of an entry or of the file, where no line is being continued. */
  add: { above: number; lines: string[] }[];
}

export type OwnedEdit = Edit & { owner: string };

const addedMark = (owner: string): string => ` # added by postern setup (${owner})`;
const removedMark = (owner: string): string => `# replaced by postern setup (${owner}): `;

/** Each with its line end. */
const linesOf = (file: Buffer): string[] => file.toString('latin1').match(/[^\n]*\n|[^\n]+/g) ?? [];

/** All of them count the lines of `file` as it is. */
export function applyEdits(file: Buffer, edits: OwnedEdit[]): Buffer {
  const lines = linesOf(file);
  const end = lines[0]?.endsWith('\r\n') ? '\r\n' : '\n';
  const edited = (lines.length > 0 ? lines : ['']).flatMap((line, at) => {
    const added = edits.flatMap(({ add, owner }) =>
      add
        .flatMap((it) => (it.above === at ? it.lines : []))
        .map((text) => Buffer.from(text + addedMark(owner) + end).toString('latin1')),
    );
    const remover = edits.find(({ remove }) =>
      remove.some((it) => it.first <= at && at <= it.last),
    );
    return [...added, remover ? removedMark(remover.owner) + line : line];
  });
  return Buffer.from(edited.join(''), 'latin1');
}

/**
 * Takes back the edit of `owner`. `added` are its lines as they were written: one that now says
 * something else is the operator's, and stays. Without `added`, all of them go.
 */
export function revertEdit(file: Buffer, owner: string, added?: string[]): Buffer {
  const meanings = added?.map(meaningOf);
  const reverted = linesOf(file).map((line) => {
    const indent = /^[ \t]*/.exec(line)?.[0].length ?? 0;
    const mark = removedMark(owner);
    if (line.startsWith(mark, indent)) return line.replace(mark, '');
    // An editor may have trimmed the space after the mark of a line that was blank.
    if (line.trim() === mark.trim()) return line.replace(mark.trim(), '');
    if (!line.trimEnd().endsWith(addedMark(owner).trim())) return line;
    const text = Buffer.from(line, 'latin1').toString();
    return !meanings || meanings.includes(meaningOf(text)) ? '' : line;
  });
  return Buffer.from(reverted.join(''), 'latin1');
}

/** The same for lines that differ only in spacing, or in the case of the option's name. */
function meaningOf(line: string): string {
  try {
    return parseTorrc(line).flat().join(' ').replace(/\s+/g, ' ');
  } catch {
    return line;
  }
}
