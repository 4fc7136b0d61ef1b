import { type Command, Option } from 'commander';
import { MAX_PRICE } from '../../sdk-ts/wire/work.js';
import type { Demo, DemoOptions } from '../demo/demo.js';
import { MODES } from '../gate/settings.js';
import { throttled } from '../log.js';
import { address, wholeNumber } from './arguments.js';
import { say, stopSignal, untilStopped } from './terminal.js';

/** Slow enough to watch. */
const DEMO_PRICE = 500;

export function addDemoCommand(program: Command): void {
  program
    .command('demo')
    .description('run a gate in front of a sample site, on this computer only')
    .option(
      '--listen <host:port>',
      'where to listen (default: port 8080, or else a free one)',
      address,
    )
    .addOption(new Option('--mode <mode>', 'whether to challenge').choices(MODES).default('siege'))
    .option('--price <effort>', 'the work for one token', wholeNumber(0, MAX_PRICE), DEMO_PRICE)
    .option('--tor', 'also serve it as an onion site, on a private Tor network')
    .action(run);
}

async function run(flags: DemoOptions): Promise<void> {
  const { startDemo } = await import('../demo/demo.js');
  const stop = stopSignal();
  const demo = await startDemo(flags, throttled(say), stop).catch((error: unknown) => {
    if (!stop.aborted) throw error;
  });
  if (!demo) return;
  process.stdout.write(welcome(demo, flags));
  await untilStopped(stop);
  await demo.stop();
}

function welcome({ url, onion }: Demo, { mode }: DemoOptions): string {
  const lines = [
    mode === 'siege'
      ? 'The sample site is under siege. Open it and watch your browser earn its way in:'
      : 'The sample site is calm, so the gate lets everyone through:',
    '',
    `    ${url}`,
    '',
    'Or from a second shell in this folder:',
    '',
    `    npx postern fetch ${url}`,
  ];
  if (onion) {
    lines.push(
      '',
      'It is also an onion site on a private Tor network, which only this SOCKS port reaches:',
      '',
      `    npx postern fetch --socks ${onion.socks} ${onion.url}`,
    );
  }
  return `\n${lines.join('\n')}\n\nCtrl-C stops it.\n`;
}
