import type { Command } from 'commander';
import type { Maintenance } from '../contract/maintenance.js';
import type { ServeSettings } from '../contract/settings.js';
import type { Transport } from '../contract/transport.js';

/** What the entry point lends to the verbs, so that they never import the service. Each part loads on first use. */
export interface Host {
  /** Runs the service in this process, as the local principal. `readOnly` never creates or changes the database. */
  embed(db: string, options?: { readOnly?: boolean }): Promise<Transport>;
  /** Serves HTTP until a signal stops it. */
  serve(settings: ServeSettings): Promise<void>;
  maintenance(): Promise<Maintenance>;
}

/** A verb's module adds its arguments, options and action to `command`. The action sets `process.exitCode`. */
export interface Verb {
  define(command: Command, host: Host): void;
}
