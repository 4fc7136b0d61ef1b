/** Breaks a long line between words. The rest begins under its tab, or else under its first word. */
export function wrap(line: string, width: number): string[] {
  const [lead = ''] = /^[^\t]*\t|^ *(?:- )?/.exec(line) ?? [];
  const [first = '', ...words] = line.slice(lead.length).split(' ');
  const start = lead.replace('\t', '');
  const lines: string[] = [];
  let current = start + first;
  for (const word of words) {
    if (current.length + word.length < width) {
      current += ` ${word}`;
    } else {
      lines.push(current);
      current = ' '.repeat(start.length) + word;
    }
  }
  return [...lines, current];
}
