import { onTestFinished } from 'vitest';
import { startPostgres } from '../../scripts/postgres.mjs';

/** A server that one test has to itself, and so may `crash`, `start` and `restart`. */
export async function privatePostgres() {
  const server = await startPostgres();
  onTestFinished(() => server.stop());
  return server;
}
