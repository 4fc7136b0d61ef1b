/** The default kind of directory: one server, and lattice PIR. */

import { DIRECTORY_ROUTES, MAX_QUERY_BYTES } from '../../../sdk-ts/wire/directory.js';
import type { Log } from '../../common/log.js';
import type { Backend, RecordSource } from '../backend.js';
import { DirectoryRefusal } from '../refusal.js';
import { ServedTable } from './served-table.js';

export function serveByLattice(records: RecordSource, publishSeconds: number, log: Log): Backend {
  const table = new ServedTable(records, publishSeconds, log);
  return {
    routes: {
      [DIRECTORY_ROUTES.layout]: { answer: () => table.layout() },
      [DIRECTORY_ROUTES.query]: {
        maxBytes: MAX_QUERY_BYTES,
        tooLong: () => new DirectoryRefusal('query-length', 'the query is too long for any table'),
        answer: ({ body, gone }) => table.answer(body, gone),
      },
    },
    noSuchRoute: 'a Postern directory has no such route',
    start: () => table.start(),
    change: (key) => table.change(key),
    settled: () => table.settled(),
    close: () => table.close(),
  };
}
