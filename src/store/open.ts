import type { OpenOptions } from './engine.js';
import type { Store } from './port.js';
import { sqlStore } from './sql-store.js';
import { connect } from './sqlite/connect.js';
import { SqliteEngine } from './sqlite/engine.js';

/** `db` is a file's path, `:memory:` or a `postgres://` URL. */
export async function openStore(db: string, options: OpenOptions = {}): Promise<Store> {
  return sqlStore(new SqliteEngine(await connect(db, options.readOnly), options.now));
}
