// Opens a SQLite file as a ledger: made if need be, recognised, durable and migrated.
import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, resolve } from 'node:path';
import type BetterSqlite from 'better-sqlite3';
import { Problem } from '../../core/problem.js';
import { needsUpgrade, pendingMigrations } from '../migrations.js';
import { patiently } from './failures.js';

export type Connection = BetterSqlite.Database;

// An import would first parse the package for named exports, which doubles the time that it takes to load.
export const Database: typeof BetterSqlite = createRequire(import.meta.url)('better-sqlite3');

export const IN_MEMORY = ':memory:';
/** "RLCT", in the file's header. */
const APPLICATION_ID = 0x524c4354;
/** A log that one huge write has grown is cut back to this. */
const WAL_KEPT_BYTES = 64 * 1024 * 1024;

/** A busy ledger rewrites the same index pages at each commit, and a checkpoint copies each of them only once. */
const CHECKPOINT_PAGES = 2000;

const WRONG_PLACE = 'Point --db or RELICT_DB at a Relict ledger, or at a file that does not exist yet.';

export function ledgerExists(path: string): boolean {
  const found = statSync(path, { throwIfNoEntry: false });
  if (found?.isFile() === false) {
    throw new Problem('store_unavailable', "The ledger's path names a folder or a device, not a file.", {
      hint: WRONG_PLACE,
    });
  }
  return found !== undefined;
}

/** SQLite gives its side files the mode of this one. */
function createPrivately(path: string): void {
  mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
  try {
    writeFileSync(path, '', { flag: 'wx', mode: 0o600 });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
}

/** How many migrations have run. One statement reads it all, since a rival may be migrating. */
function appliedMigrations(db: Connection): number {
  const marks = db
    .prepare<[], { id: number; version: number; used: number }>(
      `select application_id as id, user_version as version, exists (select 1 from sqlite_schema) as used
       from pragma_application_id, pragma_user_version`,
    )
    .get();
  if (marks?.id === APPLICATION_ID) return marks.version;
  if (!marks?.id && !marks?.used) return 0;
  throw new Problem('store_corrupt', "The file is another program's SQLite database, not a Relict ledger.", {
    hint: WRONG_PLACE,
  });
}

export function migrate(db: Connection): Connection {
  const apply = db.transaction(() => {
    const applied = appliedMigrations(db);
    const pending = pendingMigrations('sqlite', applied);
    for (const script of pending) db.exec(script);
    db.exec(`pragma application_id = ${APPLICATION_ID}; pragma user_version = ${applied + pending.length}`);
  });
  apply.immediate();
  return db;
}

function forWriting(db: Connection): Connection {
  // Recognised first: a foreign or newer file is left exactly as it was.
  const current = pendingMigrations('sqlite', appliedMigrations(db)).length === 0;
  // better-sqlite3's default for WAL is NORMAL, which can lose acknowledged writes when the power fails.
  db.exec(`pragma journal_mode = wal; pragma synchronous = full; pragma fullfsync = on`);
  db.exec(`pragma journal_size_limit = ${WAL_KEPT_BYTES}; pragma wal_autocheckpoint = ${CHECKPOINT_PAGES}`);
  return current ? db : migrate(db);
}

// A connection that SQLite opens read-only leaves side files behind, so this one is merely forbidden to write.
const queryOnly = (db: Connection): Connection => db.exec('pragma query_only = on');

export const emptyLedger = (): Connection => queryOnly(migrate(new Database(IN_MEMORY)));

function forReading(db: Connection): Connection {
  const applied = appliedMigrations(db);
  if (applied === 0) {
    db.close();
    return emptyLedger();
  }
  if (pendingMigrations('sqlite', applied).length > 0) throw needsUpgrade();
  return queryOnly(db);
}

export function connect(place: string, readOnly = false): Promise<Connection> {
  return patiently(() => {
    if (place === IN_MEMORY) return readOnly ? emptyLedger() : migrate(new Database(IN_MEMORY));
    const path = resolve(place);
    if (!ledgerExists(path)) {
      if (readOnly) return emptyLedger();
      createPrivately(path);
    }
    const db = new Database(path, { timeout: 0, fileMustExist: true });
    try {
      return readOnly ? forReading(db) : forWriting(db);
    } catch (error) {
      db.close();
      throw error;
    }
  });
}
