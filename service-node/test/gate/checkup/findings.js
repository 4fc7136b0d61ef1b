import { checkUp } from '#service/gate/checkup/checkup.js';
import { scratchFolder } from '../../support/folder.js';

/** What a check says of one subject, as lines that begin with the level. */
export async function findings(subject, plan) {
  const lines = [];
  for await (const it of checkUp({ data: scratchFolder(), ...plan })) {
    if (it.subject === subject) lines.push(`${it.level} ${it.text}`);
  }
  return lines.join('\n');
}
