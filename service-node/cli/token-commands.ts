import type { Command } from 'commander';
import { platform } from '#platform';
import { SiteClient } from '../../sdk-ts/client/site-client.js';
import { detourFor } from '../../sdk-ts/relay/route.js';
import { passIn } from '../../sdk-ts/wire/pass-cookie.js';
import { httpUrl, socksOption, wholeNumber } from './arguments.js';
import { reportWork } from './terminal.js';
import { routeOptions, type ViaFlags, viaOption, viaTokensOption } from './via.js';

export function addTokenCommands(program: Command): void {
  program
    .command('tokens')
    .description('earn tokens and print them, one a line')
    .argument('<url>', 'the site', httpUrl)
    .option('--count <n>', 'how many', wholeNumber(1, 1_000_000), 1)
    .addOption(socksOption())
    .addOption(viaOption('earn them'))
    .addOption(viaTokensOption())
    .action(printTokens);

  program
    .command('pass')
    .description('earn a pass and print it as a Cookie header, for git, curl and feed readers')
    .argument('<url>', 'the site', httpUrl)
    .addOption(socksOption())
    .addOption(viaOption('earn its token'))
    .addOption(viaTokensOption())
    .action(printPass);
}

function connect(origin: URL, flags: ViaFlags): SiteClient {
  const carry = () => platform.createTransport(flags.socks);
  const detour = detourFor(routeOptions(flags), carry);
  return new SiteClient({ origin, transport: carry(), detour });
}

async function printTokens(url: URL, flags: ViaFlags & { count: number }): Promise<void> {
  for await (const { tokens } of connect(url, flags).earn(flags.count, reportWork())) {
    process.stdout.write(`${tokens.join('\n')}\n`);
  }
}

async function printPass(url: URL, flags: ViaFlags): Promise<void> {
  const client = connect(url, flags);
  const challenge = await client.challenge();
  const pass =
    challenge && passIn((await client.buyPass(challenge, reportWork())).headers.getSetCookie());
  if (!pass) throw new Error('the site gave no pass');
  process.stdout.write(`Cookie: ${pass.pair}\n`);
}
