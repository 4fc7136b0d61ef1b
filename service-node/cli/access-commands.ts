/** `postern access`: through a running gate, or else straight in its store. */

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Command } from 'commander';
import { isoTime } from '../../sdk-ts/common/text.js';
import { systemClock } from '../common/clock.js';
import { cannotUse } from '../common/errors.js';
import { say } from '../common/log.js';
import { readDigits, Secret } from '../common/secret.js';
import { ACCESS_PREFIX } from '../gate/access/key-forms.js';
import { checkName, KeyList } from '../gate/access/key-list.js';
import { type Ask, gatesIn } from '../gate/admin/client.js';
import { table } from '../gate/admin/report.js';
import { type GateFlags as Flags, findFolder, findPlace, withFolderOptions } from './find-gates.js';
import { jsonLines, print, printEscaped } from './terminal.js';

type Keys = Pick<KeyList, 'list' | 'add' | 'revoke'>;

export function addAccessCommands(program: Command): void {
  const access = program
    .command('access')
    .description('give people and programs lasting keys to the member lane');
  const command = (usage: string, description: string): Command =>
    withFolderOptions(access.command(usage).description(description));

  command('add <name>', 'make a key, and print it this once').action((name: string, flags: Flags) =>
    withKeys(flags, async (keys) => {
      print(await keys.add(checkName(name), systemClock()));
      say(
        [
          `this is the key of ${name}. Only its hash is kept, so it cannot be shown again. Use it as`,
          '  a header    Postern-Access: KEY',
          `  a link      http://SITE${ACCESS_PREFIX}KEY`,
          `  a URL       http://SITE${ACCESS_PREFIX}KEY/feed.xml`,
          '  a host      http://KEY.ADDRESS.onion/, for DAV clients',
        ].join('\n'),
      );
    }),
  );

  command('list', "show the keys' names")
    .option('--json', 'print them as JSON')
    .action(({ json, ...flags }: Flags & { json?: boolean }) =>
      withKeys(flags, async (keys) => {
        const all = (await keys.list()).map(({ name, added }) => ({ name, added: isoTime(added) }));
        if (json) printEscaped(jsonLines(all));
        else if (all.length === 0) say('there are no keys: "postern access add NAME" makes one');
        else
          printEscaped(table([['Name', 'Added'], ...all.map(({ name, added }) => [name, added])]));
      }),
    );

  command('revoke <name>', 'end a key, at every replica').action((name: string, flags: Flags) =>
    withKeys(flags, async (keys) => {
      await keys.revoke(checkName(name));
      say(`revoked the key of ${name}`);
    }),
  );
}

async function withKeys(flags: Flags, use: (keys: Keys) => Promise<void>): Promise<void> {
  const data = await findFolder(flags);
  const [gate] = await gatesIn(data);
  return gate ? use(keysOfGate(gate.ask)) : inStore(data, flags, use);
}

function keysOfGate(ask: Ask): Keys {
  return {
    list: () => ask({ method: 'GET', path: '/access' }),
    add: (body) => ask({ method: 'POST', path: '/access/add', body }),
    revoke: (body) => ask({ method: 'POST', path: '/access/revoke', body }),
  };
}

/** For a gate that is stopped, or is part of an app and so has no socket. */
async function inStore(
  data: string,
  flags: Flags,
  use: (keys: Keys) => Promise<void>,
): Promise<void> {
  const url = await findPlace(flags, 'store');
  const secretFile = (await findPlace(flags, 'secretFile')) ?? join(data, 'secret');
  const file = join(data, 'spent.mdb');
  if (url === undefined && !existsSync(file)) {
    throw new Error(
      `no gate is running from ${data}, and it holds no store: start the gate first, or give --config`,
    );
  }
  if (url === undefined)
    say(`no gate answers there, so this uses ${file}. For a gate on Redis, give --config`);
  const digits = await readDigits(secretFile).catch(cannotUse(`the secret file ${secretFile}`));
  // Loaded here, so that the other commands start without the store's native code.
  const { openStore } = await import('../gate/store/open.js');
  const store = await openStore({
    data,
    url,
    secret: new Secret(Buffer.from(digits, 'hex')),
    log: say,
  });
  await use(new KeyList(store)).finally(() => store.close());
}
