import { type Command, Help } from 'commander';
import { isoTime } from '../../sdk-ts/common/text.js';
import { siteOf } from '../../sdk-ts/wire/names.js';
import { MAX_PRICE } from '../../sdk-ts/wire/work.js';
import { systemClock } from '../common/clock.js';
import { stopSignal, untilStopped } from '../common/lifecycle.js';
import { say, throttled } from '../common/log.js';
import { endpoint, hex32, httpUrl, mustBe, origin, wholeNumber } from '../common/values.js';
import type { SignOptions } from '../relay/cards.js';
import type { Service } from '../relay/delivery.js';
import type { HiddenSettings } from '../relay/hidden.js';
import type { RelaySettings } from '../relay/relay.js';
import { socksOption, viaOption } from './options.js';
import { jsonLines, print } from './terminal.js';

interface CardFlags extends Partial<Record<Service | 'family', string>> {
  data: string;
  url: URL;
}

type HideFlags = Pick<HiddenSettings, 'via' | 'rendezvous' | 'directory' | 'socks'> & {
  key: string;
  proxyProtocol?: boolean;
};

/** A fraction of a second in a browser, and more than its set-ups cost the relays. */
const DEFAULT_PRICE = 64;
const MAX_LIST_DAYS = 90;

export function addRelayCommands(program: Command): void {
  const local = (text: string) => endpoint(text);
  const relay = program
    .command('relay')
    .description('carry lookups and token requests for other companions');
  // Flags of the group itself would be taken away from its subcommands.
  const runner = relay
    .command('run', { isDefault: true, hidden: true })
    .requiredOption('--listen <address>', 'where clients and other relays connect', local)
    .requiredOption('--data <folder>', "where the relay's secret is")
    .requiredOption('--list <file>', 'the signed list of relays; read again when it changes')
    .requiredOption('--signer <key>', 'the key that signs it', hex32)
    .option('--directory <address>', 'where your directory listens', local)
    .option('--issuer <address>', 'where your gate listens', local)
    .option(
      '--proxy-protocol <which>',
      'those that expect a PROXY line: issuer,directory',
      services,
    )
    .addOption(socksOption("Tor's SOCKS port, to reach the other relays"))
    .option('--price <effort>', 'the work for a link', wholeNumber(1, MAX_PRICE), DEFAULT_PRICE)
    .option('--rendezvous', 'let hidden directories be reached here')
    .action(run);

  relay
    .command('card')
    .description("print this relay's card, for whoever signs the list")
    .requiredOption('--data <folder>', "where the relay's secret is; made if missing")
    .requiredOption('--url <url>', 'where the relay is reached', origin)
    .option('--family <name>', 'the same for all relays that you run; by default the URL')
    .option('--directory <url>', 'the address of the directory that it delivers to', site)
    .option('--issuer <url>', 'the address of the site whose tokens it delivers', site)
    .action(printCard);

  relay
    .command('sign')
    .description('sign cards into a list, and print what to give to --via')
    .argument('<card...>', 'the cards')
    .requiredOption('--key <file>', 'the signing key; made if missing')
    .requiredOption('--out <file>', "the signed list, for each relay's --list")
    .option('--days <n>', 'how long the list lasts', wholeNumber(1, MAX_LIST_DAYS), 30)
    .action(sign);

  relay
    .command('hide')
    .description('serve a directory through a rendezvous, and print its address')
    .addOption(viaOption('serve').makeOptionMandatory())
    .requiredOption('--rendezvous <url>', 'a listed relay that runs with --rendezvous', origin)
    .requiredOption('--key <file>', 'the key that its address names; made if missing')
    .requiredOption('--directory <address>', 'where the directory listens', local)
    .option('--proxy-protocol', 'it expects a PROXY line')
    .addOption(socksOption())
    .action(hide);
  relay.configureHelp({ visibleOptions: () => new Help().visibleOptions(runner) });
}

async function run(settings: RelaySettings): Promise<void> {
  const { openRelay } = await import('../relay/relay.js');
  const relay = await openRelay(settings, throttled(say));
  const stop = stopSignal();
  if (relay.recovery) say(relay.recovery);
  say(`relay listening on ${relay.address}`);
  await untilStopped(stop);
  await relay.close();
}

async function printCard({ data, url, family, ...sites }: CardFlags): Promise<void> {
  const { makeCard } = await import('../relay/cards.js');
  const facts = { url: url.href, family: family ?? url.href, ...sites };
  print(...jsonLines(await makeCard(data, facts, systemClock())));
}

async function sign(files: string[], flags: SignOptions): Promise<void> {
  const { readCard, signCards } = await import('../relay/cards.js');
  const cards = await Promise.all(files.map(readCard));
  const { signer, list } = await signCards(cards, flags, systemClock());
  const families = new Set(cards.map(({ family }) => family)).size;
  say(`the list has ${cards.length} relays of ${families} families, until ${isoTime(list.until)}`);
  for (const { url } of cards) print(`${url}#relays=${signer}`);
}

async function hide({ key, ...flags }: HideFlags): Promise<void> {
  const { serveHidden } = await import('../relay/hidden.js');
  const { loadSigningKey } = await import('../common/signing-key.js');
  const { secretKey, publicKey } = await loadSigningKey(key, 'hidden', true);
  const proxyProtocol: Service[] = flags.proxyProtocol ? ['directory'] : [];
  const onReachable = () => say(`hidden directory at ${flags.rendezvous}#hidden=${publicKey}`);
  const settings = { ...flags, secretKey, proxyProtocol, onReachable };
  await serveHidden(settings, throttled(say), stopSignal());
}

function services(text: string): Service[] {
  const names = text.split(',');
  if (names.every((name) => name === 'issuer' || name === 'directory')) return names;
  return mustBe('issuer, directory or issuer,directory');
}

function site(text: string): string {
  return siteOf(httpUrl(text).host) ?? mustBe('the address that visitors use');
}
