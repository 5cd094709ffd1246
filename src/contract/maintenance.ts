export interface HealthCheck {
  name: string;
  status: 'ok' | 'warning' | 'failed';
  detail: string;
  /** The first few, in sentences. */
  faults?: string[];
  hint?: string;
}

/** What a verified copy holds. */
export interface Copied {
  runs: number;
  events: number;
  blobs: number;
}

/** Work on a whole ledger, done at the database and not through the service. */
export interface Maintenance {
  backup(db: string, file: string): Promise<Copied & { bytes: number }>;
  /** `replaced` is where the ledger that was there is kept. */
  restore(file: string, db: string): Promise<Copied & { replaced?: string }>;
  migrate(from: string, to: string): Promise<Copied>;
  examine(db: string): Promise<HealthCheck[]>;
  /** Replaces the current state with a replay of the events. */
  rebuild(db: string): Promise<void>;
}
