// How to try the blocks about relays, which make sense only together.

import { expect } from '@playwright/test';
import { blockLike, commandLike, giveAddresses } from './backends.js';

export const RELAYS = [
  {
    is: /^postern lookup .*#relays=/s,
    async run(workspace, { page, text }) {
      const letters = [...'ABC'];
      const portOf = await giveAddresses(
        workspace,
        letters.map((letter) => `${letter}.onion`),
      );
      Object.assign(workspace.places, {
        8090: workspace.fixtures.directoryPort,
        'NAME.onion': workspace.fixtures.listed.address,
      });

      /** The page shows C's commands. The others run no directory. */
      function runBy(letter, pattern) {
        const command = commandLike(page, pattern)
          .replace('C.onion', `${letter}.onion`)
          .replace('c.card', `${letter.toLowerCase()}.card`)
          .replace('postern-relay', `$&-${letter}`)
          .replace('8081', portOf(`${letter}.onion`));
        return letter === 'C' ? command : command.replace(/--directory \S+/, '');
      }
      await Promise.all(
        letters.map((letter) => workspace.run(runBy(letter, /^postern relay card /))),
      );
      const [printed] = (await workspace.run(blockLike(page, /^postern relay sign /).text)).split(
        '\n',
      );
      workspace.places.KEY = printed.split('=')[1];
      expect(workspace.localize(text)).toContain(`'${printed}'`);
      const start = (letter) =>
        workspace.start(runBy(letter, /^postern relay --/)).says(/listening/);
      await Promise.all(letters.map(start));
      expect(await workspace.run(text)).toMatch(/^Published +yes$/m);

      const hiding = workspace.start(commandLike(page, /^postern relay hide /));
      const [, hidden] = await hiding.says(/hidden directory at (\S+)\n/);
      const again = text.replace('http://DIRECTORY.onion', `'${hidden}'`);
      expect(await workspace.run(again)).toMatch(/^Published +yes$/m);
    },
  },
];
