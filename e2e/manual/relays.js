// How to try the blocks about relays, which make sense only together.

import { expect } from '@playwright/test';
import { blockLike, commandLike, giveAddresses } from './backends.js';

export const RELAYS = [
  {
    is: /^postern lookup .*#relays=/s,
    async run(desk, { page, text }) {
      const letters = [...'ABC'];
      const portOf = await giveAddresses(
        desk,
        letters.map((letter) => `${letter}.onion`),
      );
      Object.assign(desk.places, {
        8090: desk.world.directoryPort,
        'NAME.onion': desk.world.listed.address,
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
      await Promise.all(letters.map((letter) => desk.run(runBy(letter, /^postern relay card /))));
      const [printed] = (await desk.run(blockLike(page, /^postern relay sign /).text)).split('\n');
      desk.places.KEY = printed.split('=')[1];
      expect(desk.localize(text)).toContain(`'${printed}'`);
      const start = (letter) => desk.start(runBy(letter, /^postern relay --/)).says(/listening/);
      await Promise.all(letters.map(start));
      expect(await desk.run(text)).toMatch(/^Published +yes$/m);

      const hiding = desk.start(commandLike(page, /^postern relay hide /));
      const [, hidden] = await hiding.says(/hidden directory at (\S+)\n/);
      const again = text.replace('http://DIRECTORY.onion', `'${hidden}'`);
      expect(await desk.run(again)).toMatch(/^Published +yes$/m);
    },
  },
];
