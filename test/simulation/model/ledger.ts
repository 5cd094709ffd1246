// One real SQLite store for all histories, since opening one costs more than a history. Each is rolled back at its end.
import { markRestored } from '../../../src/operations/restore.js';
import { sqlStore } from '../../../src/store/sql-store.js';
import { connect, IN_MEMORY } from '../../../src/store/sqlite/connect.js';
import { SqliteEngine } from '../../../src/store/sqlite/engine.js';

export class Ledger {
  #db;
  #clock;

  static async open() {
    return new Ledger(await connect(IN_MEMORY));
  }

  constructor(db) {
    this.#db = db;
    this.store = sqlStore(new SqliteEngine(db, () => this.#clock.shown));
  }

  /** It is empty when `play` begins, and keeps the time of `clock`. */
  async lend(clock, play) {
    this.#clock = clock;
    this.#db.exec('begin');
    try {
      return await play();
    } finally {
      this.#db.exec('rollback');
    }
  }

  backUp() {
    this.#db.exec('savepoint backup');
  }

  /** Goes back to the latest backup, and does to it what `relict restore` does to its copy. */
  restore() {
    this.#db.exec('rollback to backup');
    return markRestored(this.store);
  }
}
