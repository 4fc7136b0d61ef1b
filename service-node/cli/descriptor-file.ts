/**
 * A saved descriptor without what editors, mail and tor's control port put around its lines.
 * Nothing can be misread by this: the signature is checked on what is left.
 */
export function descriptorIn(saved: string): string {
  const lines = saved.split(/[\r\n]+/).flatMap((line) => line.trim() || []);
  // The reply to GETINFO, or an HS_DESC_CONTENT event.
  if (/^[26]50\+/.test(lines[0] ?? '')) lines.shift();
  while (/^(\.|[26]50 OK)$/.test(lines.at(-1) ?? '')) lines.pop();
  if (lines.length === 0) throw new Error('it is empty');
  const count = lines.filter((line) => line.startsWith('hs-descriptor ')).length;
  if (count > 1) throw new Error(`it holds ${count} descriptors: give each a file of its own`);
  return `${lines.join('\n')}\n`;
}
