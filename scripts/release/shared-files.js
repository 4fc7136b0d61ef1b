import { join } from 'node:path';
import { gzip, releaseTime } from './archives.js';
import { describeCommands } from './commands.js';
import { completionScript } from './completions.js';
import { copyFiles, manifestIn, put } from './files.js';
import { inventoryFiles } from './inventory.js';
import { manualPage } from './manual-page.js';

/**
 * Fills a folder such as /usr/share with the manual, the licences and the shells' completions.
 * @param {string} share
 * @param {string} packed what `npm pack` takes from the clone, unpacked
 * @param {import('./inventory.js').Component[]} components
 */
export function writeShared(share, packed, components) {
  const docs = join(share, 'doc/postern');
  copyFiles(packed, docs, (file) => /^(docs\/|examples\/|tor-patches\/|[A-Z]+\.md$)/.test(file));
  for (const [name, text] of inventoryFiles(components)) put(join(docs, name), text);

  const commands = describeCommands();
  const page = manualPage(commands, manifestIn(packed).version, releaseTime());
  put(join(share, 'man/man1/postern.1.gz'), gzip(page));
  put(join(share, 'bash-completion/completions/postern'), completionScript('bash', commands));
  put(join(share, 'zsh/vendor-completions/_postern'), completionScript('zsh', commands));
  put(join(share, 'fish/vendor_completions.d/postern.fish'), completionScript('fish', commands));
}
