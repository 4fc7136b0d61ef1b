import type { Command } from 'commander';
import { isoTime } from '../../sdk-ts/common/text.js';
import { invalid } from '../../sdk-ts/errors.js';
import { systemClock } from '../common/clock.js';
import { say } from '../common/log.js';
import { readSettingsFile } from '../common/settings-file.js';
import { hex32, wholeNumber } from '../common/values.js';
import { type RiskModel, riskBound, simulateRisk } from '../directory/ring/risk.js';
import type { SignOptions } from '../directory/ring/signing.js';
import { jsonLines, print } from './terminal.js';

const MAX_RELAYS = 100_000;
/** The paper's number of rings, or fewer if placing them would take more than a few seconds. */
const TRIALS = { most: 100_000, placements: 2e7 };
/** Clients can get the list while two members are down. */
const SOURCES = 3;

export function addRingCommands(program: Command): void {
  const minutes = wholeNumber(0, 14_400);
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
    .option('--lead-minutes <n>', 'how long an earlier list in --out stays in force', minutes, 240)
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

async function sign(file: string, flags: SignOptions): Promise<void> {
  const { parseRingSettings } = await import('../directory/ring/settings.js');
  const { signRing } = await import('../directory/ring/signing.js');
  const now = systemClock();
  const settings = await readSettingsFile(file, parseRingSettings);
  const { signer, list } = await signRing(settings, flags, now);
  const from = list.from > now ? isoTime(list.from) : 'now';
  say(`the list is in force from ${from} until ${isoTime(list.until)}`);
  const [first, ...others] = list.members.slice(0, SOURCES).map(({ url }) => url);
  const fallbacks = others.map((url) => `&or=${url.replace(/^http:\/\/|\/$/g, '')}`);
  print(`${first}#ring=${signer}${fallbacks.join('')}`);
}

function printRisk({ json, ...model }: RiskModel & { json?: boolean }): void {
  const { relays, hostile, servers, threshold } = model;
  if (hostile > relays || servers > relays)
    throw invalid('--hostile and --servers cannot exceed --relays');
  if (threshold >= servers) throw invalid('--threshold must be less than --servers');
  const trials = Math.min(TRIALS.most, Math.floor(TRIALS.placements / hostile));
  const bound = Math.min(riskBound(model), Number.MAX_VALUE);
  const simulated = simulateRisk(model, trials);
  const figure = (value: number): number => Number(value.toPrecision(4));
  if (json) print(...jsonLines({ relays, hostile, servers, threshold, bound, simulated, trials }));
  else print(`bound      ${figure(bound)}`, `simulated  ${figure(simulated)} (${trials} rings)`);
}
