// What differs between SQLite and PostgreSQL. Everything else in the store is written once.
import type { Placeholder, SQL, SQLWrapper } from 'drizzle-orm';
import type { Append, Blob } from './port.js';

/** A table's row as its values, in the order of its columns. */
export type Tuple = unknown[];

/** Runs a prepared query with the values of its placeholders. */
export type Prepared = (values: Record<string, unknown>) => Promise<Tuple[]>;

export type Indexed = (text: SQLWrapper) => SQL;

export interface OpenOptions {
  /** Never creates or changes the database. One that does not exist reads as empty. */
  readOnly?: boolean;
  /** Replaces the database's clock. */
  now?: () => number;
}

export interface Engine {
  /** The shared clock, in epoch milliseconds. */
  readonly clock: SQL;
  /** A text of unbounded length, in the form that its index holds. Equal forms mean equal texts. */
  readonly indexed: Indexed;
  /** The array of texts that fills `list`, as the table `item` with the column `value`. */
  items(list: Placeholder): SQL;
  prepare(query: SQLWrapper): Prepared;
  /** How many of these, from the first on, can share a commit. Left out, all can. */
  groupSize?(appends: readonly Append[]): number;
  /** One durable transaction. Says for each append whether it was written or met a conflict. */
  commit(appends: readonly Append[]): Promise<boolean[]>;
  putBlobs(pipeline: string, blobs: readonly Blob[]): Promise<void>;
  /** Drops up to `limit`, and says how many. */
  dropExpiredReplies(limit: number): Promise<number>;
  close(): Promise<void>;
}

/** Outlasts any write of Relict's own by far, yet ends before a client's patience or a worker's lease does. */
export const LOCK_WAIT_MS = 10_000;
