/** The one of `valid` that takes the fewest edits to reach. Case and `_` for `-` cost nothing. */
export function nearest(word: string, valid: readonly string[]): string {
  const plain = (text: string): string =>
    text.slice(0, 64).normalize('NFKC').toLowerCase().replaceAll('_', '-');
  const distances = valid.map((it) => editDistance(plain(word), plain(it)));
  return valid[distances.indexOf(Math.min(...distances))] ?? '';
}

/** A change counts as a deletion and an insertion, so that an abbreviation finds its whole word. */
function editDistance(from: string, to: string): number {
  let above = Array.from({ length: to.length + 1 }, (_, column) => column);
  for (const [row, letter] of [...from].entries()) {
    const costs = [row + 1];
    for (const [column, wanted] of [...to].entries()) {
      const edited = 1 + Math.min(above[column + 1] ?? 0, costs[column] ?? 0);
      costs.push(letter === wanted ? (above[column] ?? 0) : edited);
    }
    above = costs;
  }
  return above.at(-1) ?? 0;
}
