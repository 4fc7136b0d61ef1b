import type { Command } from 'commander';
import { isoTime } from '../../sdk-ts/common/text.js';
import { invalid } from '../../sdk-ts/errors.js';
import { systemClock } from '../common/clock.js';
import { say } from '../common/log.js';
import { readSettingsFile } from '../common/settings-file.js';
import { hex32, wholeNumber } from '../common/values.js';
import { type RiskModel, riskBound, simulateRisk } from '../directory/ring/risk.js';

interface SignFlags {
  key: string;
  out: string;
  days: number;
  leadMinutes: number;
  random?: string;
}

const MAX_RELAYS = 100_000;
/** The paper's number of rings, or fewer if placing them would take more than a few seconds. */
const TRIALS = { most: 100_000, placements: 2e7 };
/** Clients can get the list while two members are down. */
const SOURCES = 3;

export function addRingCommands(program: Command): void {
  const ring = program
    .command('ring')
    .description('set up a ring of directories, or weigh its risk');
  ring
    .command('sign')
    .description("sign a ring's list of members, and print the ring's address")
    .argument('<file>', 'the TOML file that lists them')
    .requiredOption('--key <file>', 'the signing key; made if missing')
    .requiredOption('--out <file>', "the signed list, for each member's --ring")
    .option('--days <n>', 'how long the list lasts', wholeNumber(1, 3650), 30)
    .option(
      '--lead-minutes <n>',
      'how long an earlier list in --out stays in force',
      wholeNumber(0, 14_400),
      240,
    )
    .option('--random <hex>', 'the shared random value, 32 bytes; by default a fresh one', hex32)
    .action(sign);

  const count = wholeNumber(1, MAX_RELAYS);
  ring
    .command('risk')
    .description('the chance that hostile members can read the queries somewhere in a ring')
    .requiredOption('--relays <n>', 'the members of the ring', count)
    .requiredOption('--hostile <a>', 'how many of them collude', wholeNumber(0, MAX_RELAYS))
    .option('--servers <l>', 'how many a client asks', count, 5)
    .option('--threshold <t>', 'how many of those may collude and learn nothing', count, 2)
    .option('--json', 'print the result as JSON')
    .action(printRisk);
}

async function sign(file: string, flags: SignFlags): Promise<void> {
  const [{ parseRingSettings }, { signRing }] = await Promise.all([
    import('../directory/ring/settings.js'),
    import('../directory/ring/signing.js'),
  ]);
  const now = systemClock();
  const { signer, list } = await signRing(
    await readSettingsFile(file, parseRingSettings),
    flags,
    now,
  );
  say(
    `the list is in force from ${list.from > now ? isoTime(list.from) : 'now'} until ${isoTime(list.until)}`,
  );
  const [first, ...others] = list.members.slice(0, SOURCES).map(({ url }) => url);
  const fallbacks = others.map((url) => `&or=${url.replace(/^http:\/\/|\/$/g, '')}`);
  process.stdout.write(`${first}#ring=${signer}${fallbacks.join('')}\n`);
}

function printRisk({ json, ...model }: RiskModel & { json?: boolean }): void {
  const { relays, hostile, servers, threshold } = model;
  if (hostile > relays || servers > relays)
    throw invalid('--hostile and --servers cannot exceed --relays');
  if (threshold >= servers) throw invalid('--threshold must be less than --servers');
  const trials = Math.min(TRIALS.most, Math.floor(TRIALS.placements / hostile));
  const [bound, simulated] = [
    Math.min(riskBound(model), Number.MAX_VALUE),
    simulateRisk(model, trials),
  ];
  const figure = (value: number): number => Number(value.toPrecision(4));
  process.stdout.write(
    json
      ? `${JSON.stringify({ relays, hostile, servers, threshold, bound, simulated, trials }, null, 2)}\n`
      : `bound      ${figure(bound)}\nsimulated  ${figure(simulated)} (${trials} rings)\n`,
  );
}
