// The ledger's tables as SQLite holds them. PostgreSQL's have the same names, so queries built from these serve both.
import { sql } from 'drizzle-orm';
import { blob, index, integer, primaryKey, real, sqliteTable, text, uniqueIndex } from 'drizzle-orm/sqlite-core';

export const events = sqliteTable(
  'events',
  {
    id: integer('id').primaryKey(),
    pipeline: text('pipeline').notNull(),
    position: integer('position').notNull(),
    run: text('run'),
    type: text('type').notNull(),
    principal: text('principal').notNull(),
    at: integer('at').notNull(),
    once: text('once'),
    hash: text('hash').notNull(),
    data: text('data').notNull(),
    // Last, so that reading the history never walks over its overflow pages.
    changes: blob('changes', { mode: 'buffer' }).notNull(),
  },
  (table) => [
    uniqueIndex('events_position').on(table.pipeline, table.position),
    uniqueIndex('events_once').on(table.pipeline, table.once).where(sql`once is not null`),
    // Every SQLite index ends in the row's id, which gives these their order.
    index('events_pipeline').on(table.pipeline),
    index('events_run').on(table.run).where(sql`run is not null`),
  ],
);

export const heads = sqliteTable('heads', {
  pipeline: text('pipeline').primaryKey(),
  position: integer('position').notNull(),
  hash: text('hash').notNull(),
  at: integer('at').notNull(),
});

export const stateRows = sqliteTable(
  'state_rows',
  {
    pipeline: text('pipeline').notNull(),
    kind: text('kind').notNull(),
    key: text('key').notNull(),
    scope: text('scope'),
    rank: integer('rank'),
    open: integer('open').notNull(),
    value: text('value').notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.pipeline, table.kind, table.key] }),
    index('state_rows_scope').on(table.pipeline, table.kind, table.scope, table.rank).where(sql`scope is not null`),
    index('state_rows_open').on(table.kind, table.pipeline, table.rank).where(sql`open = 1`),
  ],
);

export const runs = sqliteTable(
  'runs',
  {
    ordinal: integer('ordinal').primaryKey(),
    id: text('id').notNull(),
    pipeline: text('pipeline').notNull(),
    status: text('status').notNull(),
    dueAt: integer('due_at'),
    /** The id and pipeline in lower case. The engines disagree on the case of letters beyond ASCII. */
    folded: text('folded').notNull(),
    value: text('value').notNull(),
  },
  (table) => [
    uniqueIndex('runs_id').on(table.id),
    index('runs_pipeline').on(table.pipeline),
    index('runs_status').on(table.status),
    index('runs_pipeline_status').on(table.pipeline, table.status),
    index('runs_due').on(table.dueAt).where(sql`due_at is not null`),
  ],
);

export const counters = sqliteTable(
  'counters',
  {
    grain: integer('grain').notNull(),
    pipeline: text('pipeline').notNull(),
    start: integer('start').notNull(),
    name: text('name').notNull(),
    value: real('value').notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.grain, table.pipeline, table.start, table.name] }),
    index('counters_start').on(table.grain, table.start),
  ],
);

export const blobs = sqliteTable(
  'blobs',
  {
    pipeline: text('pipeline').notNull(),
    digest: text('digest').notNull(),
    bytes: blob('bytes', { mode: 'buffer' }).notNull(),
  },
  (table) => [primaryKey({ columns: [table.pipeline, table.digest] })],
);

export const replies = sqliteTable(
  'replies',
  {
    scope: text('scope').primaryKey(),
    requestDigest: text('request_digest').notNull(),
    status: integer('status').notNull(),
    expiresAt: integer('expires_at').notNull(),
    body: text('body').notNull(),
  },
  (table) => [index('replies_expiry').on(table.expiresAt)],
);
