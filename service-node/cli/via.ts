/** The flags that send a command's requests through relays. */

import { InvalidArgumentError, Option } from 'commander';
import { invalid, messageOf } from '../../sdk-ts/errors.js';
import type { RouteOptions } from '../../sdk-ts/relay/route.js';
import { parseVia, type Via } from '../../sdk-ts/relay/via.js';
import { cannotUse } from '../common/errors.js';
import { readSecretFile, writePrivateFile } from '../common/secret-file.js';
import { decodeText } from '../common/text-file.js';

export interface ViaFlags {
  socks?: string;
  via?: Via;
  viaTokens?: string;
}

export function viaOption(what: string): Option {
  return new Option(
    '--via <url>',
    `relays to ${what} through: an entry, with #relays=KEY`,
  ).argParser((text) => {
    try {
      return parseVia(text);
    } catch (error) {
      throw new InvalidArgumentError(`It names no relays: ${messageOf(error)}.`);
    }
  });
}

export function viaTokensOption(): Option {
  const description = "pay the entry with its site's tokens, one a line, and remove those used";
  return new Option('--via-tokens <file>', description);
}

export function routeOptions({ via, viaTokens }: ViaFlags): RouteOptions {
  if (viaTokens !== undefined && !via) throw invalid('--via-tokens has no use without --via');
  return {
    via: via?.url,
    takeToken:
      viaTokens === undefined ? undefined : () => takeFrom(viaTokens).catch(cannotUse(viaTokens)),
  };
}

/** It leaves the file before it is spent, so that it is never offered twice. */
async function takeFrom(file: string): Promise<string | undefined> {
  const [first, ...rest] = await readSecretFile(file, tokensIn);
  if (first) await writePrivateFile(file, rest.map((token) => `${token}\n`).join(''));
  return first;
}

function tokensIn(bytes: Buffer): string[] {
  const tokens = decodeText(bytes).match(/\S+/g) ?? [];
  if (tokens.every((token) => /^[\w-]{64,512}={0,2}$/.test(token))) return tokens;
  throw new Error('it must hold tokens, one a line, and nothing else');
}
