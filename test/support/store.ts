import { randomUUID } from 'node:crypto';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';

const ADMIN_URL = process.env.RELICT_TEST_POSTGRES;

if (!ADMIN_URL) {
  if (process.env.RELICT_TEST_ALL) throw new Error('RELICT_TEST_POSTGRES is not set. Use scripts/with-postgres.sh.');
  process.stderr.write('Skipping the tests on PostgreSQL. scripts/with-postgres.sh runs them.\n');
}

/** For `describe.each(ENGINES)('on %s', (engine) => ...)`. */
export const ENGINES = ADMIN_URL ? ['sqlite', 'postgres'] : ['sqlite'];

/** Runs SQL on a PostgreSQL database over a connection of its own, and gives the rows. */
export async function postgresQuery(url, text, values?) {
  const { default: pg } = await import('pg');
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows;
  } finally {
    await client.end();
  }
}

/** What `--db` takes for a ledger that does not exist yet. It is removed by `cleanUp`: when the test ends, unless told. */
export async function freshDb(engine, cleanUp = onTestFinished) {
  if (engine === 'sqlite') {
    const folder = mkdtempSync(join(tmpdir(), 'relict-store-'));
    cleanUp(() => rmSync(folder, { recursive: true, force: true }));
    return join(folder, 'relict.db');
  }
  // A schema is made in a hundredth of the time that a database takes.
  const schema = `relict_${randomUUID().replaceAll('-', '')}`;
  await postgresQuery(ADMIN_URL, `create schema ${schema}`);
  cleanUp(async () => void (await postgresQuery(ADMIN_URL, `drop schema ${schema} cascade`)));
  const url = new URL(ADMIN_URL);
  url.searchParams.set('options', `-csearch_path=${schema}`);
  return url.href;
}
