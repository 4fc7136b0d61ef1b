/** Starts an enclave, and serves the evidence for its key. */

import * as v from 'valibot';
import { messageOf } from '../../../sdk-ts/errors.js';
import { toBase64url, uint16, uint32 } from '../../../sdk-ts/wire/bytes.js';
import {
  type Attestation,
  ENCLAVE_ROUTES,
  epochAt,
  MAX_ATTESTATION_BYTES,
  ROW_BYTES,
} from '../../../sdk-ts/wire/enclave.js';
import { parseJson } from '../../../sdk-ts/wire/json.js';
import type { Clock } from '../../common/clock.js';
import type { Log } from '../../common/log.js';
import { parseTextFile } from '../../common/text-file.js';
import type { Routes } from '../routes.js';
import { EnclaveProgram } from './program.js';

interface EnclaveSettings {
  command: string;
  /** A file, which is read again each hour. */
  collateral?: string | undefined;
  clock: Clock;
  log: Log;
}

export interface AttestedEnclave {
  program: EnclaveProgram;
  routes: Routes;
  /** In hexadecimal. */
  measurement: string;
  clock: Clock;
}

const MRENCLAVE_OFFSET = 112;
/** Gramine measures a whole gigabyte first. */
const START_MS = 120_000;

const collateralSchema = v.looseObject({ tcb_info: v.string(), qe_identity: v.string() });

export async function startEnclave(settings: EnclaveSettings): Promise<AttestedEnclave> {
  const program = new EnclaveProgram(settings.command);
  const timer = setTimeout(() => program.close(), START_MS);
  try {
    return await attest(program, settings);
  } catch (error) {
    await program.close();
    throw error;
  } finally {
    clearTimeout(timer);
  }
}

async function attest(
  program: EnclaveProgram,
  { collateral: file, clock, log }: EnclaveSettings,
): Promise<AttestedEnclave> {
  const [isSimulated] = await program.call('open', uint16(ROW_BYTES));
  if (!isSimulated && file === undefined) throw new Error('a real enclave needs --collateral');
  let collateral = await readCollateral(file);

  async function evidence(epoch: number): Promise<Attestation> {
    const result = await program.call('attest', uint32(epoch));
    collateral = await readCollateral(file).catch((error: unknown) => {
      log(`${messageOf(error)}; the earlier collateral stays in use`);
      return collateral;
    });
    const [key, quote] = [result.toString('hex', 0, 32), toBase64url(result.subarray(32))];
    return { attester: isSimulated ? 'simulated' : 'dcap', epoch, key, quote, collateral };
  }

  let latest: { epoch: number; evidence: Promise<Attestation> } | undefined;
  function current(): Promise<Attestation> {
    const epoch = epochAt(clock());
    if (latest?.epoch !== epoch) {
      latest = { epoch, evidence: evidence(epoch) };
      latest.evidence.catch(() => {
        latest = undefined;
      });
    }
    return latest.evidence;
  }

  const quote = Buffer.from((await current()).quote, 'base64url');
  const measurement = quote.subarray(isSimulated ? 0 : MRENCLAVE_OFFSET).toString('hex', 0, 32);
  const subject = isSimulated ? 'SIMULATED enclave hides nothing, and' : 'enclave';
  log(`the ${subject} has the measurement ${measurement}`);
  const answer = async (): Promise<string> => JSON.stringify(await current());
  return { program, measurement, clock, routes: { [ENCLAVE_ROUTES.attestation]: { answer } } };
}

async function readCollateral(file: string | undefined): Promise<Attestation['collateral']> {
  if (file === undefined) return undefined;
  const parse = (text: string) => parseJson(collateralSchema, text, 'the collateral');
  return parseTextFile(file, MAX_ATTESTATION_BYTES / 2, parse);
}
