/** The ring as its signed file has it, and this member's place in it. */

import { type Block, Ring } from '../../../sdk-ts/lookup/ring/placement.js';
import type { RingDirectory } from '../../../sdk-ts/net/directory-url.js';
import { isOnion } from '../../../sdk-ts/wire/names.js';
import { listsAt, RING_FILE, type RingFile } from '../../../sdk-ts/wire/ring.js';
import { readSignedList } from '../../common/signing-key.js';

export interface MemberConfig {
  file: string;
  member: RingDirectory;
  socks: string | undefined;
  enclave: { measurement: string } | undefined;
}

/** Our clock is up to 110 s ahead of clients', so a list is served for this long after its time. */
const OVERLAP_SECONDS = 300;

export class Membership {
  /** The signed file, for clients. */
  readonly text: string;
  readonly issued: number;
  /** The databases that this member holds, by name. */
  readonly blocks: ReadonlyMap<string, Block>;
  readonly syncSeconds: number;
  readonly #rings: Ring[];

  /** Throws unless this member can serve every list in the file that is in force or to come. */
  static read(config: MemberConfig, now: number): Promise<Membership> {
    const open = (signed: RingFile, text: string) => new Membership(text, signed, config, now);
    return readSignedList(RING_FILE, config.file, config.member.signer, open);
  }

  private constructor(text: string, signed: RingFile, config: MemberConfig, now: number) {
    const { member, socks, enclave } = config;
    const current = listsAt(signed, now);
    if (current.length === 0) throw new Error("it has expired, or this computer's clock is wrong");
    const replaced = listsAt(signed, now - OVERLAP_SECONDS).filter(
      (list) => !current.includes(list) && list.enclave?.measurement === enclave?.measurement,
    );
    const lists = [...replaced, ...current];
    const { href } = member.origin;
    this.text = text;
    this.issued = signed.issued;
    this.#rings = lists.map((list) => new Ring(list));
    this.syncSeconds = Math.min(...lists.map((list) => list.syncSeconds));
    const own = this.#rings
      .flatMap((ring) => ring.blocks())
      .filter(({ urls }) => urls.includes(href));
    this.blocks = new Map(own.map((block) => [block.database, block]));

    if (own.length === 0) throw new Error(`it does not list ${href}`);
    for (const { list, urls } of own) {
      const required = list.enclave?.measurement;
      if (required !== enclave?.measurement) {
        const wanted = required ? `--enclave, with the measurement ${required}` : 'no --enclave';
        throw new Error(`the ring's members have ${wanted}`);
      }
      const needsTor = urls.some((url) => url !== href && isOnion(new URL(url).hostname));
      if (needsTor && socks === undefined) {
        throw new Error('it lists onion addresses, and reaching those needs --socks');
      }
    }
  }

  /** Whether `other` would put any record elsewhere. */
  differsFrom(other: Membership): boolean {
    return this.text !== other.text || this.#rings.length !== other.#rings.length;
  }

  /** The databases here in which a key belongs: one, two while a new list is announced, or none. */
  databasesFor(key: string): string[] {
    const databases = this.#rings.map((ring) => ring.blockOf(Buffer.from(key, 'hex')).database);
    return databases.filter((database) => this.blocks.has(database));
  }
}
