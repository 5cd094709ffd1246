import type { Command } from 'commander';
import type { Transport } from '../contract/transport.js';

/** What an entry point lends to the verbs, so that they never import the service. */
export interface Host {
  /** Runs the service in this process on a SQLite file. `readOnly` never creates or changes the file. */
  embed(db: string, options?: { readOnly?: boolean }): Promise<Transport>;
}

/** A verb's module adds its arguments, options and action to `command`. The action sets `process.exitCode`. */
export interface Verb {
  define(command: Command, host: Host): void;
}
