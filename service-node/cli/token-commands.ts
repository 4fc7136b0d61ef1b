import type { Command } from 'commander';
import { ClientFactory } from '../../sdk-ts/client/client-factory.js';
import { passIn } from '../../sdk-ts/wire/cookies.js';
import { httpUrl, wholeNumber } from '../common/values.js';
import {
  type KeyCheckFlags,
  keyCheckOptions,
  routeOptions,
  socksOption,
  type ViaFlags,
  viaOption,
  viaTokensOption,
  withKeyCheckFlags,
} from './options.js';
import { reportWork } from './terminal.js';

type Flags = ViaFlags & KeyCheckFlags;

export function addTokenCommands(program: Command): void {
  withKeyCheckFlags(program.command('tokens'))
    .description('earn tokens and print them, one a line')
    .argument('<url>', 'the site', httpUrl)
    .option('--count <n>', 'how many', wholeNumber(1, 1_000_000), 1)
    .addOption(socksOption())
    .addOption(viaOption('earn them'))
    .addOption(viaTokensOption())
    .action(printTokens);

  withKeyCheckFlags(program.command('pass'))
    .description('earn a pass and print it as a Cookie header, for git, curl and feed readers')
    .argument('<url>', 'the site', httpUrl)
    .addOption(socksOption())
    .addOption(viaOption('earn its token'))
    .addOption(viaTokensOption())
    .action(printPass);
}

function connect(origin: URL, flags: Flags): ClientFactory {
  const options = { ...routeOptions(flags), ...keyCheckOptions(origin, flags) };
  return new ClientFactory({ ...options, origin, socks: flags.socks, storage: new Map() });
}

async function printTokens(url: URL, flags: Flags & { count: number }): Promise<void> {
  const clients = connect(url, flags);
  for await (const { tokens } of clients.client.earn(flags.count, reportWork())) {
    process.stdout.write(`${tokens.join('\n')}\n`);
    await clients.noteUse();
  }
}

async function printPass(url: URL, flags: Flags): Promise<void> {
  const { client } = connect(url, flags);
  const challenge = await client.challenge();
  const pass =
    challenge && passIn((await client.buyPass(challenge, reportWork())).headers.getSetCookie());
  if (!pass) throw new Error('the site gave no pass');
  process.stdout.write(`Cookie: ${pass.pair}\n`);
}
