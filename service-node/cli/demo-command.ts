import { type Command, Option } from 'commander';
import { MAX_PRICE } from '../../sdk-ts/wire/work.js';
import { stopSignal, untilStopped } from '../common/lifecycle.js';
import { say, throttled } from '../common/log.js';
import { address, wholeNumber } from '../common/values.js';
import { LEVELS } from '../demo/browser/browser-prefs.js';
import type { Demo, DemoOptions } from '../demo/demo.js';
import { MODES } from '../gate/policy/policy.js';

/** Slow enough to watch. */
const DEMO_PRICE = 500;
/** Cheap enough for the extension to fill its wallet within its time cap. */
const BROWSER_PRICE = 150;

export function addDemoCommand(program: Command): void {
  program
    .command('demo')
    .description('run a gate in front of a sample site, and a directory, on this computer only')
    .option(
      '--listen <host:port>',
      'where to listen (default: port 8080, or else a free one)',
      address,
    )
    .addOption(new Option('--mode <mode>', 'whether to challenge').choices(MODES).default('siege'))
    .option(
      '--price <effort>',
      `the work for one token (default: ${DEMO_PRICE}, or ${BROWSER_PRICE} with --browser)`,
      wholeNumber(0, MAX_PRICE),
    )
    .option('--tor', 'also serve it as an onion site, on a private Tor network')
    .option('--browser', 'open the onion site in Firefox, with the extension (implies --tor)')
    .addOption(
      new Option('--level <level>', 'the Tor Browser security level for Firefox to imitate')
        .choices(LEVELS)
        .default('safest')
        .implies({ browser: true }),
    )
    .addOption(
      new Option('--firefox <path>', 'the Firefox to open (default: the one on PATH)').implies({
        browser: true,
      }),
    )
    .action(run);
}

async function run(given: Omit<DemoOptions, 'price'> & { price?: number }): Promise<void> {
  const flags = { price: given.browser ? BROWSER_PRICE : DEMO_PRICE, ...given };
  const { startDemo } = await import('../demo/demo.js');
  const stop = stopSignal();
  // Firefox has its own process group, so it would outlive a terminal that is closed.
  if (flags.browser) process.on('SIGHUP', () => process.kill(process.pid, 'SIGTERM'));
  const demo = await startDemo(flags, throttled(say), stop).catch((error: unknown) => {
    if (!stop.aborted) throw error;
  });
  if (!demo) return;
  try {
    if (demo.browser) {
      process.stdout.write(browserWelcome(demo, flags));
    } else {
      // The site can be visited while the directory fills.
      process.stdout.write(welcome(demo, flags) + liveWelcome(demo));
      await Promise.race([demo.directory.settled(), untilStopped(stop)]);
      if (!stop.aborted) process.stdout.write(`${directoryWelcome(demo)}\nCtrl-C stops it.\n`);
    }
    const stopped = untilStopped(stop);
    const failure = await Promise.race([stopped, demo.browser?.ended ?? stopped]);
    if (failure) throw failure;
  } finally {
    await demo.stop();
  }
}

function liveWelcome({ liveUrl }: Demo): string {
  return `
To watch the gate hold off a flood, open the operator's live page in your usual browser:

    ${liveUrl}
`;
}

function directoryWelcome({ directory, onion }: Demo): string {
  const url = `http://${directory.address}/`;
  const samples = `
A directory at ${url} holds ${directory.samples.length} made-up onion services.
Look one up, and it cannot tell which:

    npx postern lookup ${directory.samples[0]} --directory ${url}
`;
  if (!onion) return samples;
  const through = `--directory ${onion.directoryUrl} --socks 127.0.0.1:${onion.socksPort}`;
  return `${samples}
It is an onion service too, and holds the sample site's real descriptor and token keys:

    npx postern lookup ${new URL(onion.url).host} ${through}
`;
}

function browserWelcome(demo: Demo, flags: DemoOptions): string {
  return `
Firefox is open on a private Tor network, imitating Tor Browser's ${flags.level} level, at

    ${demo.onion?.url}

${whatToDo(flags)}
${directoryWelcome(demo)}
The extension is set up to use it: its popup shows whether the site's keys are confirmed,
and leads to its lookup page. If it asks for a directory, paste this into its options:

    ${demo.onion?.directoryUrl}
${liveWelcome(demo)}
The address bar is striped because Firefox let this demo install the extension.
Quitting Firefox or Ctrl-C stops it, and the profile is deleted.
`;
}

function whatToDo({ mode, level }: DemoOptions): string {
  if (mode !== 'siege') {
    return 'The site is calm. To stock up on tokens, click the Postern button in the toolbar,\nthen "Allow this site".';
  }
  return level === 'standard'
    ? 'The site is under siege, and at this level the page earns its own way in. To stock up\non tokens, click the Postern button in the toolbar, then "Allow this site".'
    : 'The site is under siege, and at this level the page cannot solve the puzzle.\nClick the toolbar button with the ? badge, and the extension lets you in.';
}

function welcome({ url, onion }: Demo, { mode }: DemoOptions): string {
  const state =
    mode === 'siege'
      ? 'The sample site is under siege. Open it and watch your browser earn its way in:'
      : 'The sample site is calm, so the gate lets everyone through:';
  const local = `
${state}

    ${url}

Or from a second shell in this folder:

    npx postern fetch ${url}
`;
  if (!onion) return local;
  return `${local}
It is also an onion site on a private Tor network, which only this SOCKS port reaches:

    npx postern fetch --socks 127.0.0.1:${onion.socksPort} ${onion.url}
`;
}
