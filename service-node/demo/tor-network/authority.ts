import { createHash, generateKeyPairSync } from 'node:crypto';
import { once } from 'node:events';
import { readFile, writeFile } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { poll } from '../../../sdk-ts/common/async.js';
import type { TorControl } from '../../tor/control.js';
import { TorError } from '../../tor/errors.js';
import type { Supervisor } from './supervisor.js';
import { type Authority, FIRST_VOTE_INTERVAL_SECONDS } from './torrc.js';

const NAME = 'authority';
/** Two seconds each to begin, to collect votes and to collect signatures. */
const VOTE_SECONDS = 6;

/** Makes the directory authority's keys and starts it, with its first vote still far off. */
export async function launchAuthority(
  supervisor: Supervisor,
): Promise<{ authority: Authority; control: TorControl }> {
  const keys = await supervisor.folder(NAME, 'keys');
  const v3Identity = await makeVotingKeys(supervisor, keys);
  const fingerprint = await makeRelayKey(keys);
  const authority = { v3Identity, fingerprint, ...(await freePorts()) };
  const voteOffset = offsetForVoteIn(FIRST_VOTE_INTERVAL_SECONDS / 2);
  const tor = await supervisor.launchTor(NAME, authority, { kind: 'authority', voteOffset });
  return { authority, control: tor.control };
}

/** Waits until `relays` relays have registered, the authority included, and has it vote on them. */
export async function reachConsensus(
  control: TorControl,
  relays: number,
  signal: AbortSignal,
): Promise<void> {
  await poll(async () => {
    const descriptors = await control.getInfo('desc/all-recent');
    return descriptors.match(/^router /gm)?.length === relays;
  }, signal);

  // An authority that is starved of processor time can miss its moment, so offer another.
  let retryAt = 0;
  await poll(async () => {
    if (await hasConsensus(control)) return true;
    if (Date.now() < retryAt) return false;
    retryAt = Date.now() + 2 * VOTE_SECONDS * 1000;
    await control.command(
      `SETCONF TestingV3AuthVotingStartOffset=${offsetForVoteIn(VOTE_SECONDS)}`,
    );
    return false;
  }, signal);
}

async function hasConsensus(control: TorControl): Promise<boolean> {
  try {
    await control.getInfo('dir/status-vote/current/consensus-microdesc');
    return true;
  } catch (error) {
    if (error instanceof TorError && error.status === 551) return false;
    throw error;
  }
}

function offsetForVoteIn(seconds: number): number {
  return (Math.floor(Date.now() / 1000) + seconds) % FIRST_VOTE_INTERVAL_SECONDS;
}

async function makeVotingKeys(supervisor: Supervisor, keys: string): Promise<string> {
  const certificate = join(keys, 'authority_certificate');
  const args = [
    ...['--create-identity-key', '--passphrase-fd', '0'],
    ...['-i', join(keys, 'authority_identity_key')],
    ...['-s', join(keys, 'authority_signing_key')],
    ...['-c', certificate],
  ];
  await supervisor.run('tor-gencert', args, '\n');
  return (await readFile(certificate, 'utf8')).match(/^fingerprint (\w+)$/m)?.[1] ?? '';
}

/** Made here because the DirAuthority line names this key, and no tor may run without that line. */
async function makeRelayKey(keys: string): Promise<string> {
  // Tor's RSA identity keys are always of this size.
  const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 1024 });
  const pem = privateKey.export({ type: 'pkcs1', format: 'pem' });
  await writeFile(join(keys, 'secret_id_key'), pem, { mode: 0o600 });
  const der = publicKey.export({ type: 'pkcs1', format: 'der' });
  return createHash('sha1').update(der).digest('hex').toUpperCase();
}

/** The two ports that every torrc must name beforehand. Tor picks all the others itself. */
async function freePorts(): Promise<{ orPort: number; dirPort: number }> {
  const or = createServer().listen(0, '127.0.0.1');
  const dir = createServer().listen(0, '127.0.0.1');
  await Promise.all([once(or, 'listening'), once(dir, 'listening')]);
  const orPort = (or.address() as AddressInfo).port;
  const dirPort = (dir.address() as AddressInfo).port;
  await Promise.all([once(or.close(), 'close'), once(dir.close(), 'close')]);
  return { orPort, dirPort };
}
