/** Reaches running gates: by the sockets in a data folder, or at an admin listener. */

import { join } from 'node:path';
import { cannotUse } from '../../common/cannot-use.js';
import { formatEndpoint } from '../../common/http/endpoint.js';
import { loopbackAddress } from '../../common/http/loopback.js';
import { About } from './answers.js';
import { answerIn, exchange, type Question, unexpected } from './exchange.js';
import { type Address, findAddress, readSecret } from './files.js';
import { authorize, challengePath, parseChallenge, runKey } from './page-script/proof.js';
import { isAbandoned, openSocketFolder, type SocketFolder } from './socket-folder.js';

export type Ask = <Answer>(question: Question<Answer>) => Promise<Answer>;

export interface RunningGate {
  ask: Ask;
  /** Undefined if it did not say. Asking it again will show why. */
  about: About | undefined;
}

const ABOUT = { method: 'GET', path: '/about', schema: About, seconds: 5 } as const;

/**
 * The best one to ask comes first: one that publishes, since it must be the one to rotate keys, then
 * one with an admin listener, then the newest.
 */
export async function gatesIn(data: string): Promise<RunningGate[]> {
  const names = await inFolder(data, liveSockets).catch((error: NodeJS.ErrnoException) =>
    error.code === 'ENOENT' ? [] : cannotUse(`the data folder ${data}`)(error),
  );
  const gates = await Promise.all(
    names.map(async (name) => {
      const ask = throughSocket(data, name);
      return { ask, about: await ask(ABOUT).catch(() => undefined) };
    }),
  );
  const rank = ({ about }: RunningGate): number =>
    about ? 1 + Number(about.listener !== null) + 2 * Number(about.publishes) : 0;
  const age = ({ about }: RunningGate): number => about?.uptimeSeconds ?? 0;
  return gates.sort((a, b) => rank(b) - rank(a) || age(a) - age(b));
}

/** The noted port is never tried unasked: in a copied folder it is another gate's. */
export async function noGateIn(data: string): Promise<Error> {
  const noted = await findAddress(data);
  const hint =
    noted && `. If one could not make its socket there, add --admin ${formatEndpoint(noted)}`;
  return new Error(`no gate is running from ${data}${hint ?? ''}`);
}

export function throughListener({ host, port }: Address, secretFile: string): Ask {
  const at = { host: loopbackAddress(host), port };
  const target = { name: formatEndpoint(at), at };
  return async (question) => {
    const [secret, path] = [await readSecret(secretFile), challengePath()];
    const response = await exchange(target, { method: 'GET', path });
    const challenge = parseChallenge(response.text);
    if (challenge === undefined) throw unexpected(target, response);
    const key = await runKey(secret, challenge.run);
    const authorization = await authorize(key, path, challenge, question);
    if (authorization === undefined) {
      const fault = `${target.name} does not accept the secret in ${secretFile}, or is not the gate`;
      throw new Error(`${fault}. The secret was not sent`);
    }
    return answerIn(target, question, await exchange(target, question, { authorization }));
  };
}

function throughSocket(data: string, name: string): Ask {
  return (question) =>
    inFolder(data, async (folder) => {
      const target = { name: join(data, name), at: { socketPath: folder.pathOf(name) } };
      return answerIn(target, question, await exchange(target, question));
    });
}

async function liveSockets(folder: SocketFolder): Promise<string[]> {
  const names = await folder.names();
  const abandoned = await Promise.all(names.map((name) => isAbandoned(folder.pathOf(name))));
  return names.filter((_, at) => !abandoned[at]);
}

async function inFolder<Result>(
  data: string,
  use: (folder: SocketFolder) => Promise<Result>,
): Promise<Result> {
  const folder = await openSocketFolder(data);
  return use(folder).finally(folder.close);
}
