/** A directory as one member of a ring. Each round it hears the others, and then agrees on snapshots. */

import { sleep } from '../../../sdk-ts/common/async.js';
import { messageOf } from '../../../sdk-ts/errors.js';
import { loadShares, type Shares } from '../../../sdk-ts/lookup/ring/decode.js';
import type { Block } from '../../../sdk-ts/lookup/ring/placement.js';
import { loadOnion, type Onion } from '../../../sdk-ts/onion/module.js';
import { decodeRecord, PART_KINDS } from '../../../sdk-ts/wire/directory.js';
import type { Clock } from '../../common/clock.js';
import type { Log } from '../../common/log.js';
import type { Backend, CreateBackend, RecordSource } from '../backend.js';
import type { AttestedEnclave } from '../enclave/attested.js';
import { DirectoryRefusal } from '../refusal.js';
import type { Routes } from '../routes.js';
import { type CommitmentsUpload, checkContinues, type DescriptorUpload } from '../uploads.js';
import { Follower } from './follower.js';
import { type MemberConfig, Membership } from './membership.js';
import { nameOf, type Part, Pool, readPart } from './part.js';
import { Peer } from './peer.js';
import { Replica } from './replica.js';
import { ringRoutes } from './routes.js';
import { enclaveKernel, ownKernel, Snapshots } from './snapshots.js';

interface MemberSettings extends MemberConfig {
  enclave: AttestedEnclave | undefined;
  capacity: number;
  clock: Clock;
  log: Log;
  /** Starts no timer: the caller runs each round with `runRound`. */
  manualRounds?: boolean;
}

export async function prepareMember(settings: MemberSettings): Promise<CreateBackend> {
  const membership = await Membership.read(settings, settings.clock());
  const [onion, shares] = await Promise.all([loadOnion(), loadShares()]);
  return (records) => new Member(settings, membership, records, onion, shares);
}

class Member implements Backend {
  readonly routes: Routes;
  readonly noSuchRoute = 'this directory is in a ring: its address must end in #ring=KEY';
  readonly #settings: MemberSettings;
  readonly #records: RecordSource;
  readonly #onion: Onion;
  readonly #pool = new Pool();
  readonly #snapshots: Snapshots;
  readonly #closing = new AbortController();
  readonly #changed = new Set<string>();
  /** What has been uploaded here, by key. */
  readonly #stored = new Map<string, { parts: Part[]; databases: string[] }>();
  #replicas = new Map<string, Replica>();
  #membership: Membership;
  #round = 0;
  #running: Promise<void> | undefined;

  constructor(
    settings: MemberSettings,
    membership: Membership,
    records: RecordSource,
    onion: Onion,
    shares: Shares,
  ) {
    const { enclave } = settings;
    this.#settings = settings;
    this.#membership = membership;
    this.#records = records;
    this.#onion = onion;
    this.#snapshots = new Snapshots(
      shares,
      enclave ? enclaveKernel(enclave.program) : ownKernel(shares),
    );
    this.routes = {
      ...enclave?.routes,
      ...ringRoutes({
        list: () => this.#membership.text,
        replica: (database) => this.#replicas.get(database),
        pool: this.#pool,
        snapshots: this.#snapshots,
      }),
    };
  }

  validate(upload: DescriptorUpload | CommitmentsUpload): void {
    const databases = this.#membership.databasesFor(upload.key);
    if (databases.length === 0) {
      throw new DirectoryRefusal(
        'wrong-member',
        'the record belongs with other members of the ring',
      );
    }
    // This member may have missed a list that the others have.
    for (const database of databases) {
      const held = this.#replicas.get(database)?.proposal.get(nameOf(upload.key, 'commitments'));
      if (held && 'continues' in upload) checkContinues(upload, held.bytes);
    }
  }

  async start(): Promise<void> {
    this.#join(this.#membership);
    this.#agree();
    if (!this.#settings.manualRounds) this.#running = this.#keepRounds();
  }

  change(key: string): void {
    this.#changed.add(key);
  }

  async settled(): Promise<void> {
    this.#agree();
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#running;
  }

  /** Polls every peer, until all have answered or `timeout` resolves, and then agrees. */
  async runRound(timeout: () => Promise<void>): Promise<void> {
    await this.#readAgain();
    const followers = [...this.#replicas.values()].flatMap((replica) => replica.followers);
    await Promise.race([Promise.all(followers.map((it) => it.poll())), timeout()]);
    if (!this.#closing.signal.aborted) this.#agree();
  }

  async #keepRounds(): Promise<void> {
    const { signal } = this.#closing;
    const pause = (seconds: number): Promise<void> => sleep(seconds * 1000, signal);
    while (!signal.aborted) {
      const { syncSeconds } = this.#membership;
      const end = pause(syncSeconds);
      // A peer that is slower than this is heard in a later round.
      await this.runRound(() => pause(syncSeconds / 2));
      await end;
    }
  }

  async #readAgain(): Promise<void> {
    const { clock, log } = this.#settings;
    try {
      const membership = await Membership.read(this.#settings, clock());
      if (membership.issued < this.#membership.issued)
        throw new Error("the ring's file has been replaced by an older one");
      if (!membership.differsFrom(this.#membership)) return;
      this.#join(membership);
      // So that a new database has a claim to show before anyone asks.
      this.#agree();
      log("the ring's list has changed");
    } catch (error) {
      log(`${messageOf(error)}; the earlier list stays in use`);
    }
  }

  #join(membership: Membership): void {
    this.#membership = membership;
    const replicaOf = (block: Block): Replica => {
      const known = this.#replicas.get(block.database);
      const settingsOf = ({ list }: Block): string =>
        JSON.stringify([list.enclave, list.syncSeconds]);
      return known && settingsOf(known.block) === settingsOf(block)
        ? known
        : this.#newReplica(block);
    };
    this.#replicas = new Map(
      [...membership.blocks].map(([database, block]) => [database, replicaOf(block)]),
    );
    for (const key of this.#records.servedKeys()) this.#changed.add(key);
  }

  #newReplica(block: Block): Replica {
    const { member, socks, capacity, clock, log } = this.#settings;
    const shared = { block, capacity, pool: this.#pool, onion: this.#onion };
    const settings = {
      socks,
      clock,
      log,
      required: block.list.enclave,
      attestationPolicy: member.attestationPolicy,
      signal: this.#closing.signal,
    };
    const followers = block.urls
      .filter((url) => url !== member.origin.href)
      .map((url) => new Follower({ ...shared, peer: new Peer(url, settings) }));
    return new Replica(block, followers, this.#snapshots);
  }

  #agree(): void {
    this.#readChanges();
    const round = { number: ++this.#round, now: this.#settings.clock() };
    const stored = [...this.#stored.values()];
    for (const [database, replica] of this.#replicas) {
      const parts = stored.flatMap(({ parts, databases }) =>
        databases.includes(database) ? parts : [],
      );
      replica.agree({ ...round, own: new Map(parts.map((part) => [part.name, part])) });
    }

    this.#snapshots.dropBefore(round.number);
    const replicas = [...this.#replicas.values()];
    const claimed = replicas.flatMap(({ followers }) => followers.map((it) => it.parts()));
    this.#pool.keepOnly([...this.#snapshots.parts(), ...claimed]);
  }

  #readChanges(): void {
    for (const key of this.#changed) {
      const record = decodeRecord(this.#records.value(key) ?? new Uint8Array());
      const kinds = PART_KINDS.filter((kind) => record[kind].length > 0);
      const parts = kinds.map((kind) => this.#pool.add(readPart(this.#onion, kind, record[kind])));
      if (parts.length === 0) this.#stored.delete(key);
      else this.#stored.set(key, { parts, databases: this.#membership.databasesFor(key) });
    }
    this.#changed.clear();
  }
}
