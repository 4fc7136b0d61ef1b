/** The flags with which a gate publishes to directories. */

import { type Command, Option } from 'commander';
import { PosternError } from '../../sdk-ts/errors.js';
import type { PublisherSettings } from '../publisher/open.js';
import type { ControlAddress } from '../tor/control.js';
import { directoryUrls, periodOption, socksOption, torControlOption } from './arguments.js';

interface Flags {
  publishTo?: URL[];
  onionKeys?: string;
  signers?: string;
  socks?: string;
  torControl?: ControlAddress;
  periodMinutes: number;
}

function details(): Option[] {
  return [
    new Option('--onion-keys <folder>', "tor's HiddenServiceDir, to sign the token keys"),
    new Option('--signers <file>', 'or else a file from postern certify').conflicts('onionKeys'),
    socksOption(),
    torControlOption("tor's control port, to publish the descriptor too"),
    periodOption(),
  ];
}

export function addPublishingOptions(command: Command): Command {
  command
    .optionsGroup('Publishing:')
    .option('--publish-to <url>', 'a directory for the token keys; may be repeated', directoryUrls);
  for (const option of details()) command.addOption(option);
  return command;
}

/** Undefined if the gate is not to publish. */
export function publishingSettings(command: Command): PublisherSettings | undefined {
  const { publishTo, onionKeys, signers, socks, torControl, periodMinutes } = command.opts<Flags>();
  if (publishTo === undefined) {
    const stray = details().find(
      (it) => command.getOptionValueSource(it.attributeName()) === 'cli',
    );
    if (stray === undefined) return undefined;
    throw new PosternError('invalid-argument', `${stray.long} has no use without --publish-to`);
  }
  const settings = { directories: publishTo, socks, torControl, periodMinutes };
  if (onionKeys !== undefined) return { ...settings, signWith: { folder: onionKeys } };
  if (signers !== undefined) return { ...settings, signWith: { file: signers } };
  throw new PosternError('invalid-argument', '--publish-to needs --onion-keys or --signers');
}
