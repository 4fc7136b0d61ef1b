/** What a ring's member serves. All of it is public: PIR lets anyone read every row anyway. */

import { hex } from '@scure/base';
import { split } from '../../../sdk-ts/wire/bytes.js';
import { ENVELOPE_BYTES } from '../../../sdk-ts/wire/enclave.js';
import { DIGEST_BYTES, MAX_SHARE_BYTES, RING_ROUTES } from '../../../sdk-ts/wire/ring.js';
import { DirectoryRefusal } from '../refusal.js';
import type { Routes } from '../routes.js';
import { encodeParts, PARTS_PER_REQUEST } from './messages.js';
import type { Pool } from './part.js';
import type { Replica } from './replica.js';
import type { Snapshots } from './snapshots.js';

interface RouteDeps {
  list(): string;
  replica(database: string): Replica | undefined;
  pool: Pool;
  snapshots: Snapshots;
}

export function ringRoutes({ list, replica, pool, snapshots }: RouteDeps): Routes {
  const named = (parameters: URLSearchParams): Replica => {
    const found = replica(parameters.get('database') ?? '');
    if (found) return found;
    throw new DirectoryRefusal('wrong-member', 'this member holds no such database');
  };
  return {
    [RING_ROUTES.list]: { answer: list },
    [RING_ROUTES.offers]: { answer: ({ parameters }) => named(parameters).offers() },
    [RING_ROUTES.index]: {
      answer: ({ parameters }) => snapshots.index(parameters.get('snapshot')),
    },
    [RING_ROUTES.query]: {
      maxBytes: ENVELOPE_BYTES + MAX_SHARE_BYTES,
      answer: ({ parameters, body, flow }) =>
        snapshots.answer(parameters.get('snapshot'), body, flow),
    },
    [RING_ROUTES.claim]: {
      answer: ({ parameters }) => named(parameters).claim(parameters.get('known')),
    },
    [RING_ROUTES.parts]: {
      maxBytes: PARTS_PER_REQUEST * DIGEST_BYTES,
      answer({ body }) {
        const hashes = new Set(split(body, DIGEST_BYTES).map(hex.encode));
        return encodeParts([...hashes].flatMap((hash) => pool.get(hash) ?? []));
      },
    },
  };
}
