/** What a lookup finds. All of it is plain data, fit for `JSON.stringify`. */

export interface LookupResult {
  /** As `NAME.onion`. */
  address: string;
  /** Whether any directory has a valid descriptor. */
  published: boolean;
  /** The newest one. */
  descriptor: FoundDescriptor | null;
  /** The token keys that the site has committed to, oldest first. Null if no directory has any. */
  tokenKeys: TokenKey[] | null;
  /** One for each directory, in the order given. */
  directories: DirectoryReport[];
}

export interface FoundDescriptor {
  /** Byte for byte as the service published it. */
  text: string;
  /** The number of its time period. */
  period: number;
  /** In decimal, since it can pass 2^53. */
  revision: string;
  /** When its certificate expires, in Unix seconds. */
  expires: number;
  /** The service admits only authorized clients, and no fitting key was given, so the rest is empty. */
  locked: boolean;
  introductionPoints: IntroductionPoint[];
  /** Null unless the service has tor's proof of work switched on. */
  proofOfWork: ProofOfWork | null;
}

/** Keys are in hexadecimal. */
export interface IntroductionPoint {
  /** The relay's `HOST:PORT`s. */
  addresses: string[];
  /** The relay's RSA fingerprint. */
  fingerprint: string | null;
  onionKey: string;
  authKey: string;
  encryptionKey: string;
}

export interface ProofOfWork {
  /** In hexadecimal. */
  seed: string;
  /** Zero while the service is not under load. */
  suggestedEffort: number;
  /** When the seed lapses, as `YYYY-MM-DDTHH:MM:SS` in UTC. */
  expires: string;
}

export interface TokenKey {
  type: number;
  keyClass: string;
  /** In base64url, as in the site's challenge. */
  key: string;
  /** Unix seconds. */
  notBefore: number;
  notAfter: number;
}

export interface DirectoryReport {
  url: string;
  /** `invalid`: it served something unsigned, expired or another's. `failed`: it gave no answer. */
  outcome: 'found' | 'absent' | 'invalid' | 'failed';
  /** Why, for the last two. */
  detail: string | null;
  /** The commitments that this directory holds. */
  tokenKeys: TokenKey[] | null;
  /** It was asked with `allowSimulated` or `attestationRoot`, so it may have read the lookup. */
  isForTests?: true;
  /** Only for a ring that answered: each of its servers that was asked. */
  servers?: ServerReport[];
}

export interface ServerReport {
  url: string;
  /**
   * `behind`: it lacks the snapshot that the others share. `lied`: enough of the others agree on
   * another answer. `disputed`: the answers differ, and too few agree to say whose is wrong.
   */
  outcome: 'answered' | 'behind' | 'failed' | 'disputed' | 'lied';
}

export interface Found {
  result: LookupResult;
  /** The newest of each period. Near a change, tor's consensus decides which one it can use. */
  descriptors: string[];
}
