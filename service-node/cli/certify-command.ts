import type { Command } from 'commander';
import { utcMinute } from '../../sdk-ts/common/text.js';
import { invalid } from '../../sdk-ts/errors.js';
import { loadOnion } from '../../sdk-ts/onion/module.js';
import { Periods } from '../../sdk-ts/onion/periods.js';
import { systemClock } from '../common/clock.js';
import { wholeNumber } from '../common/values.js';
import { periodOption } from './options.js';
import { print } from './terminal.js';

interface Flags {
  onionKeys: string;
  out: string;
  days: number;
  periodMinutes: number;
}

const MAX_SIGNERS = 5000;

export function addCertifyCommand(program: Command): void {
  program
    .command('certify')
    .description("let a gate sign its key commitments without the onion service's identity key")
    .requiredOption('--onion-keys <path>', "tor's HiddenServiceDir, or Onionbalance's key file")
    .requiredOption('--out <file>', "the file for the gate's --signers")
    .option('--days <n>', 'how far ahead to certify', wholeNumber(1, 3650), 30)
    .addOption(periodOption())
    .action(run);
}

async function run({ onionKeys, out, days, periodMinutes }: Flags): Promise<void> {
  const { certify, writeSigners } = await import('../gate/publisher/signers.js');
  const onion = await loadOnion();
  const periods = new Periods(onion, periodMinutes);
  const now = systemClock();
  // Clients may still be asking for the period before this one.
  const [first, last] = [periods.at(now) - 1, periods.at(now + days * 86_400)];
  if (last - first >= MAX_SIGNERS) {
    throw invalid(`${days} days are more than ${MAX_SIGNERS} periods: lower --days`);
  }
  const signers = await certify(onion, onionKeys, { first, last, minutes: periods.minutes });
  await writeSigners(out, signers);
  const until = utcMinute(onion.periodStart(last + 1, periods.minutes));
  print(`${signers.address} is certified until ${until}`);
}
