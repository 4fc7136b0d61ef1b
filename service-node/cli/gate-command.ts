import { type Command, InvalidArgumentError, Option } from 'commander';
import { messageOf } from '../../sdk-ts/errors.js';
import { isOnion } from '../../sdk-ts/wire/site.js';
import { MAX_PRICE } from '../../sdk-ts/wire/work.js';
import type { GateSettings } from '../gate/gate.js';
import { DEFAULTS } from '../gate/settings.js';
import { throttled } from '../log.js';
import { MODES } from '../policy/policy.js';
import type { Publisher } from '../publisher/publisher.js';
import { type Address, address, httpUrl, tokenTypes, wholeNumber } from './arguments.js';
import { addPublishingOptions, publishingSettings } from './gate-publishing.js';
import { say, stopSignal, untilStopped } from './terminal.js';

interface Flags extends GateSettings {
  listen: Address;
  proxyProtocol?: boolean;
}

export function addGateCommand(program: Command): void {
  const command = program
    .command('gate')
    .description('stand in front of a site, and under siege admit only holders of tokens')
    .requiredOption('--upstream <url>', 'the site, such as http://127.0.0.1:3000', upstreamUrl)
    .requiredOption('--listen <host:port>', 'where tor sends visitors', address)
    .requiredOption('--data <folder>', 'where to keep the secret and the spent tokens')
    .addOption(
      new Option('--mode <mode>', 'whether to challenge').choices(MODES).default(DEFAULTS.mode),
    )
    .option('--price <effort>', 'pins the work for one token; 0 is free', wholeNumber(0, MAX_PRICE))
    .addOption(
      new Option('--token-types <list>', '5, or 5,1 for standard Privacy Pass clients')
        .argParser(tokenTypes)
        .default(DEFAULTS.tokenTypes, '5'),
    )
    .option('--secret-file <file>', 'made if missing (default: "secret" in the data folder)')
    .option('--proxy-protocol', "expect tor's PROXY line on every connection")
    // Shorter epochs would trip the clients' limit on keys in a day.
    .option('--key-hours <n>', 'hours between token keys', wholeNumber(12, 8760), DEFAULTS.keyHours)
    .option(
      '--pass-seconds <n>',
      'how long a pass lasts',
      wholeNumber(1, 86_400),
      DEFAULTS.passSeconds,
    )
    .option(
      '--pass-requests <n>',
      'requests that a pass buys',
      wholeNumber(1, 1e9),
      DEFAULTS.passRequests,
    )
    .option(
      '--pass-concurrency <n>',
      'requests at once on a pass',
      wholeNumber(1, 1024),
      DEFAULTS.passConcurrency,
    );
  addPublishingOptions(command).action(run);
}

async function run(flags: Flags, command: Command): Promise<void> {
  const publishing = publishingSettings(command);
  // Loaded here, so that the client commands start without the store's native code.
  const [{ openGate }, { listen }] = await Promise.all([
    import('../gate/gate.js'),
    import('../gate/listener.js'),
  ]);
  const stop = stopSignal();
  const log = throttled(say);
  const gate = await openGate(flags, log);
  let publisher: Publisher | undefined;
  try {
    if (publishing) {
      const { openPublisher } = await import('../publisher/open.js');
      publisher = await openPublisher(publishing, gate.issuer.keyring, log);
    }
    const options = { ...flags.listen, proxyProtocol: flags.proxyProtocol, log };
    const listener = await listen(gate.handle, options).catch((cause: unknown) => {
      throw new Error(`cannot listen: ${messageOf(cause)}`, { cause });
    });
    say(`gate listening on http://${listener.address} in ${gate.policy.mode} mode`);
    publisher?.start();
    await untilStopped(stop);
    await listener.close();
  } finally {
    await publisher?.close();
    await gate.close();
  }
}

function upstreamUrl(text: string): URL {
  const url = httpUrl(text);
  if (url.href !== `${url.origin}/`) {
    throw new InvalidArgumentError('It must be a bare origin: requests are forwarded unchanged.');
  }
  if (isOnion(url.hostname)) {
    throw new InvalidArgumentError("It must be the site's local address, not its onion address.");
  }
  return url;
}
