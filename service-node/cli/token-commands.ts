import type { Command } from 'commander';
import { ClientFactory } from '../../sdk-ts/client/client-factory.js';
import { httpUrl, wholeNumber } from '../common/values.js';
import { type SiteFlags, siteOptions, withKeyCheckFlags, withRouteFlags } from './options.js';
import { print, reportWork } from './terminal.js';

export function addTokenCommands(program: Command): void {
  const tokens = withKeyCheckFlags(program.command('tokens'))
    .description('earn tokens and print them, one a line')
    .argument('<url>', 'the site', httpUrl)
    .option('--count <n>', 'how many', wholeNumber(1, 1_000_000), 1);
  withRouteFlags(tokens, 'earn them').action(printTokens);

  withRouteFlags(withKeyCheckFlags(program.command('pass')), 'earn its token')
    .description('earn a pass and print it as a Cookie header, for git, curl and feed readers')
    .argument('<url>', 'the site', httpUrl)
    .action(printPass);
}

function connect(url: URL, flags: SiteFlags): ClientFactory {
  return new ClientFactory({ ...siteOptions(url, flags), storage: new Map() });
}

async function printTokens(url: URL, flags: SiteFlags & { count: number }): Promise<void> {
  const clients = connect(url, flags);
  for await (const { tokens } of clients.client.earn(flags.count, reportWork())) {
    print(...tokens);
    await clients.noteUse();
  }
}

async function printPass(url: URL, flags: SiteFlags): Promise<void> {
  const { client } = connect(url, flags);
  const challenge = await client.challenge();
  const pass = challenge && (await client.buyPass(challenge, reportWork(), url)).pass;
  if (!pass) throw new Error('the site gave no pass');
  print(`Cookie: ${pass.pair}`);
}
