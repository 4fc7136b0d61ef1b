import type { Records } from './records.js';
import type { Routes } from './routes.js';
import type { CommitmentsUpload, DescriptorUpload } from './uploads.js';

/** A way to answer lookups from records that the host can read. */
export interface Backend {
  routes: Routes;
  noSuchRoute: string;
  /** Throws to refuse an upload whose signature holds. */
  validate?(upload: DescriptorUpload | CommitmentsUpload): void;
  start(): Promise<void>;
  /** For the operator, once it has started. */
  notes?(): string[];
  /** Told of each key whose value has changed. */
  change(key: string): void;
  /** Resolves once every change so far is served here. */
  settled(): Promise<void>;
  close(): Promise<void>;
}

export type RecordSource = Pick<Records, 'servedKeys' | 'serves' | 'value'>;

export type CreateBackend = (records: RecordSource) => Backend;
