/** `postern drill`: reads its flags, asks for consent, and prints the report. */

import { existsSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Command } from 'commander';
import { escapeControls } from '../../sdk-ts/common/text.js';
import { invalid } from '../../sdk-ts/errors.js';
import { siteOf } from '../../sdk-ts/wire/names.js';
import { stopSignal } from '../common/lifecycle.js';
import { say } from '../common/log.js';
import { withoutTightening } from '../common/secret-file.js';
import { oneOf, wholeNumber } from '../common/values.js';
import { adviceFor } from '../gate/drill/advice.js';
import { describePlan, describeReport, summaryOf } from '../gate/drill/describe.js';
import { FLOOD_SECONDS, FLOODS, type FloodKind, MAX_PATHS, makePlan } from '../gate/drill/plan.js';
import type { Report, Verdict } from '../gate/drill/report.js';
import { parsePath } from '../gate/drill/target.js';
import { wrap } from '../gate/drill/wrap.js';
import { SETTINGS } from '../gate/settings/schema.js';
import { readSettings } from '../gate/settings/sources.js';
import { USUAL_CONFIG } from './find-gates.js';
import { jsonLines, print, printEscaped } from './terminal.js';

interface DrillFlags {
  upstream?: string;
  config?: string;
  site?: string;
  mode?: string;
  path?: string[];
  flood?: FloodKind[];
  seconds: number;
  yes?: true;
  json?: true;
}

const MAX_WIDTH = 100;
const STATUS: Record<Verdict, number> = {
  held: 0,
  'site-unusable': 1,
  'is-gate': 1,
  unsure: 1,
  'out-of-time': 1,
  'not-held': 3,
  'site-failed': 3,
  stopped: 130,
};
const STATUS_HELP = `
Exit status: 0 if every honest visitor was served; 3 if some were not, or the
site failed; 1 if there is no verdict; 2 for wrong usage; 130 if it was stopped.`;
const NO_NAME_GIVEN =
  'The settings name no site. If yours answers only to its onion address, stop and give that with --site.';

export function addDrillCommand(program: Command): void {
  const { least, usual, most } = FLOOD_SECONDS;
  const repeated =
    <Value>(parse: (text: string) => Value) =>
    (text: string, earlier: Value[] = []): Value[] => [...earlier, parse(text)];
  program
    .command('drill')
    .description('flood your own site through a temporary gate, and report who got in')
    .option('--upstream <url>', 'the site, on loopback: http://127.0.0.1:3000, or unix:PATH')
    .option('--config <file>', `a gate's settings, to rehearse (with neither: ${USUAL_CONFIG})`)
    .option(
      '--path <path>',
      `a page to try, up to ${MAX_PATHS} times (default: /)`,
      repeated(parsePath),
    )
    .option('--site <name>', "the Host to send (default: the settings' site, or else the upstream)")
    .option('--mode <mode>', SETTINGS.mode.help)
    .option(
      '--flood <kind>',
      `only this flood; may be repeated: ${FLOODS.join(', ')}`,
      repeated(oneOf(FLOODS)),
    )
    .option(
      '--seconds <n>',
      `how long visitors arrive in each flood, ${least} to ${most}`,
      wholeNumber(least, most),
      usual,
    )
    .option('--yes', 'do not ask first')
    .option('--json', 'print the report as JSON')
    .addHelpText('after', STATUS_HELP)
    .action(drill);
}

async function drill(flags: DrillFlags): Promise<void> {
  const { path: paths, flood: floods, seconds, yes, json, ...forGate } = flags;
  const config = settingsFile(flags);
  // The real gate's file keeps its mode.
  const given = await withoutTightening(() =>
    readSettings({ ...forGate, ...(config !== undefined && { config }) }),
  );
  // Tokens go by the bare onion address, but a site may go by its subdomain.
  const host = given.site && siteOf(flags.site ?? '') === given.site ? flags.site : undefined;
  const plan = makePlan(given, { host, paths, floods, seconds });

  const isNameless = (given.site ?? given.onionAddress) === undefined;
  const notice = [...describePlan(plan, config), ...(isNameless ? [NO_NAME_GIVEN, ''] : [])];
  process.stderr.write(`${fitted(notice, process.stderr).join('\n')}\n`);
  if (!yes) await askForConsent();

  const hangUp = new AbortController();
  process.on('SIGHUP', () => hangUp.abort());
  const stop = AbortSignal.any([stopSignal(), hangUp.signal]);
  // Loaded here, so that help and mistakes need none of the store's native code.
  const { runDrill } = await import('../gate/drill/drill.js');
  const report = await runDrill(plan, stop, say);
  if (json) printEscaped(jsonLines(forJson(report)));
  else print(...fitted(['', ...describeReport(report)], process.stdout));
  process.exitCode = STATUS[report.verdict];
}

function settingsFile({ config, upstream }: DrillFlags): string | undefined {
  const { POSTERN_CONFIG, POSTERN_UPSTREAM } = process.env;
  const named = config ?? (POSTERN_CONFIG || undefined);
  if (named !== undefined || upstream !== undefined || POSTERN_UPSTREAM) return named;
  return existsSync(USUAL_CONFIG) ? USUAL_CONFIG : undefined;
}

async function askForConsent(): Promise<void> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) {
    throw invalid('nothing was sent, since there is no terminal to ask on: add --yes to go ahead');
  }
  process.stderr.write('Run the drill? [y/N] ');
  const lines = createInterface({ input: process.stdin, terminal: false });
  const { value = '' } = await lines[Symbol.asyncIterator]().next();
  lines.close();
  if (!/^\s*y(es)?\s*$/i.test(value)) throw new Error('nothing was sent');
}

function fitted(lines: string[], { columns }: NodeJS.WriteStream): string[] {
  const width = Math.min(MAX_WIDTH, columns || MAX_WIDTH);
  return lines.flatMap((line) => wrap(escapeControls(line), width));
}

function forJson(report: Report): unknown {
  const whole = { summary: summaryOf(report), ...report, advice: adviceFor(report) };
  const rounded = (_key: string, value: unknown): unknown =>
    typeof value === 'number' ? Math.round(100 * value) / 100 : value;
  return JSON.parse(JSON.stringify(whole, rounded));
}
