/** The real enclave program under a test root, behind a host whose clock the test moves. */

import { onTestFinished } from 'vitest';
import { platform } from '#platform';
import { DirectoryClient } from '#sdk/lookup/directory-client.js';
import { storeAt } from '#sdk/lookup/publish.js';
import { parseDirectory } from '#sdk/net/directory-url.js';
import { listen } from '#service/common/http/listener.js';
import { startEnclave } from '#service/directory/enclave/attested.js';
import { openSealedDirectory } from '#service/directory/enclave/directory.js';
import { find, NOW } from '../../support/directory.js';
import { scratchFolder } from '../../support/folder.js';
import { MEASUREMENT, mockGramine } from '../../support/gramine.js';
import { testRoot } from '../../support/quotes.js';

export const ROOT = testRoot(NOW);

/** `calls` holds all that passed between host and enclave, which is all that came over the network too. */
export async function startSealed({ root = ROOT, machine, ...given } = {}) {
  const settings = { data: scratchFolder(), capacity: 8, price: 0, ...given };
  const directory = { now: NOW, data: settings.data, log: [], calls: [] };
  const [clock, log] = [() => directory.now, (line) => directory.log.push(line)];
  const gramine = mockGramine(scratchFolder(), root, machine);
  onTestFinished(gramine.close);
  const enclave = await startEnclave({ ...gramine, clock, log });
  const { program } = enclave;
  onTestFinished(() => program.close());
  const call = program.call.bind(program);
  program.call = async (name, ...parts) => {
    const result = await call(name, ...parts);
    directory.calls.push({ name, sent: Buffer.concat(parts), result });
    return result;
  };

  const core = await openSealedDirectory(settings, enclave, log);
  const listener = await listen(core.handle, { host: '127.0.0.1', port: 0, log });
  let stopped;
  const stop = () => {
    stopped ??= listener.close().then(() => core.close());
    return stopped;
  };
  onTestFinished(stop);

  const origin = `http://${listener.address}`;
  const url = `${origin}/#enclave=${MEASUREMENT}`;
  const trust = { attestationRoot: root.digest };
  const connect = (to) => new DirectoryClient(to, platform.createTransport());
  return Object.assign(directory, {
    ...{ origin, url, trust, program, stop },
    /** The refusal, or undefined. */
    async hand(kind, body) {
      let refusal;
      await storeAt(
        parseDirectory(url, trust),
        new Uint8Array(),
        { connect, clock },
        async (uploader) => {
          refusal = await uploader(kind, Buffer.from(body));
        },
      );
      return refusal;
    },
    publish: async ({ text }) => (await directory.hand('descriptor', text))?.code ?? 'stored',
    async find({ address }, at = url) {
      await core.settled();
      return find({ origin: at, now: directory.now }, address, trust);
    },
    served: async (service) => (await directory.find(service)).descriptor?.text,
  });
}
