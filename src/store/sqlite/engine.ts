import { and, eq, fillPlaceholders, gt, inArray, lte, type Placeholder, type SQLWrapper, sql } from 'drizzle-orm';
import { QueryBuilder, SQLiteSyncDialect } from 'drizzle-orm/sqlite-core';
import { Problem } from '../../core/problem.js';
import type { Engine, Prepared, Tuple } from '../engine.js';
import type { Append, Blob } from '../port.js';
import { blobs, heads, replies, runs } from '../schema.js';
import { blobTuples, droppedBlobs, namesOf, WRITES, type Write } from '../writes.js';
import type { Connection } from './connect.js';
import { patiently } from './failures.js';

const dialect = new SQLiteSyncDialect();
const query = new QueryBuilder();
/** Statements that the engine runs for itself take their values in order. */
const next = sql.raw('?');

export class SqliteEngine implements Engine {
  readonly clock = sql`${sql.placeholder('now')}`;
  private readonly statements = new Map<unknown, ReturnType<Connection['prepare']>>();

  constructor(
    readonly db: Connection,
    private readonly now: () => number = Date.now,
  ) {}

  among(column: SQLWrapper, list: Placeholder) {
    return sql`${column} in (select value from json_each(${list}))`;
  }

  prepare(query: SQLWrapper): Prepared {
    const { sql: text, params } = dialect.sqlToQuery(query.getSQL());
    return (values) =>
      this.use(() => {
        const bound = fillPlaceholders(params, { ...values, now: this.now() });
        const statement = this.statement(text, () => sql.raw(text));
        return statement.all(bound.map((value) => (Array.isArray(value) ? JSON.stringify(value) : value))) as Tuple[];
      });
  }

  commit(appends: readonly Append[]): Promise<boolean[]> {
    return this.transaction(() => appends.map((append) => this.admits(append) && this.write(append)));
  }

  putBlobs(pipeline: string, list: readonly Blob[]): Promise<void> {
    return this.transaction(() => this.insert(WRITES.blobs, blobTuples(pipeline, list)));
  }

  dropExpiredReplies(limit: number): Promise<number> {
    const drop = () => {
      const expired = query.select({ scope: replies.scope }).from(replies).where(lte(replies.expiresAt, next));
      return sql`delete from ${replies} where ${inArray(replies.scope, expired.limit(limit))}`;
    };
    return this.transaction(() => {
      const { changes } = this.db.prepare(dialect.sqlToQuery(drop()).sql).run(this.now(), limit);
      return changes;
    });
  }

  async close(): Promise<void> {
    this.db.close();
  }

  insert(write: Pick<Write, 'table' | 'columns' | 'onConflict'>, tuples: readonly Tuple[]): void {
    if (tuples.length === 0) return;
    const statement = this.statement(write, () => {
      const { table, columns, onConflict } = write;
      return sql`insert into ${table} (${namesOf(columns)}) values ${columns.map(() => next)} ${onConflict}`;
    });
    for (const tuple of tuples) statement.run(...tuple);
  }

  private admits({ pipeline, expected, changes, replies: toStore }: Append): boolean {
    const position = () => query.select({ at: heads.position }).from(heads).where(eq(heads.pipeline, next));
    const owner = () => query.select({ of: runs.pipeline }).from(runs).where(eq(runs.id, next));
    const taken = () =>
      query
        .select({ scope: replies.scope })
        .from(replies)
        .where(and(eq(replies.scope, next), gt(replies.expiresAt, next)));
    return (
      (this.lookUp('position', position, pipeline) ?? 0) === expected &&
      changes.runs.every(({ id }) => (this.lookUp('owner', owner, id) ?? pipeline) === pipeline) &&
      toStore.every(({ scope }) => this.lookUp('taken', taken, scope, this.now()) === undefined)
    );
  }

  private write(append: Append): true {
    const appends = [append];
    for (const write of Object.values<Write>(WRITES)) this.insert(write, write.tuples(appends));
    const drop = () => sql`delete from ${blobs} where ${and(eq(blobs.pipeline, next), eq(blobs.digest, next))}`;
    for (const tuple of droppedBlobs(appends)) this.statement('dropBlob', drop).run(...tuple);
    return true;
  }

  private lookUp(name: string, build: () => SQLWrapper, ...values: unknown[]): unknown {
    return (this.statement(name, build).get(values) as Tuple | undefined)?.[0];
  }

  private statement(key: unknown, build: () => SQLWrapper) {
    let statement = this.statements.get(key);
    if (!statement) {
      statement = this.db.prepare(dialect.sqlToQuery(build().getSQL()).sql);
      if (statement.reader) statement.raw();
      this.statements.set(key, statement);
    }
    return statement as import('better-sqlite3').Statement<unknown[]>;
  }

  private transaction<Result>(work: () => Result): Promise<Result> {
    return this.use(() => this.db.transaction(work).immediate());
  }

  private use<Result>(work: () => Result): Promise<Result> {
    return patiently(() => {
      if (!this.db.open) throw new Problem('store_unavailable', 'The ledger has been closed.');
      return work();
    });
  }
}
