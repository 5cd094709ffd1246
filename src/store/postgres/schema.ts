// The tables of ../schema.ts in PostgreSQL's types.
import { type SQLWrapper, sql } from 'drizzle-orm';
import {
  bigint,
  customType,
  doublePrecision,
  index,
  pgTable,
  primaryKey,
  text,
  uniqueIndex,
} from 'drizzle-orm/pg-core';

/** Sorts by bytes as SQLite does, whatever the database's locale, so a change of locale cannot spoil an index. */
const name = customType<{ data: string }>({ dataType: () => 'text COLLATE "C"' });
const bytes = customType<{ data: Buffer }>({ dataType: () => 'bytea' });
const whole = (column: string) => bigint(column, { mode: 'number' });

/** An index entry holds under 3 kB, and a key may be a long path. The function is defined by the first migration. */
const indexed = (column: SQLWrapper) => sql`relict_indexed(${column})`;

export const events = pgTable(
  'events',
  {
    id: whole('id').primaryKey().generatedByDefaultAsIdentity(),
    pipeline: name('pipeline').notNull(),
    position: whole('position').notNull(),
    run: name('run'),
    type: text('type').notNull(),
    principal: text('principal').notNull(),
    at: whole('at').notNull(),
    once: name('once'),
    hash: text('hash').notNull(),
    data: text('data').notNull(),
    changes: bytes('changes').notNull(),
  },
  (table) => [
    uniqueIndex('events_position').on(table.pipeline, table.position),
    uniqueIndex('events_once').on(table.pipeline, indexed(table.once)).where(sql`once is not null`),
    index('events_pipeline').on(table.pipeline, table.id),
    index('events_run').on(table.run, table.id).where(sql`run is not null`),
  ],
);

export const heads = pgTable('heads', {
  pipeline: name('pipeline').primaryKey(),
  position: whole('position').notNull(),
  hash: text('hash').notNull(),
  at: whole('at').notNull(),
});

export const stateRows = pgTable(
  'state_rows',
  {
    pipeline: name('pipeline').notNull(),
    kind: name('kind').notNull(),
    key: name('key').notNull(),
    scope: name('scope'),
    rank: whole('rank'),
    open: whole('open').notNull(),
    value: text('value').notNull(),
  },
  (table) => [
    uniqueIndex('state_rows_key').on(table.pipeline, table.kind, indexed(table.key)),
    index('state_rows_scope')
      .on(table.pipeline, table.kind, indexed(table.scope), table.rank)
      .where(sql`scope is not null`),
    index('state_rows_open').on(table.kind, table.pipeline, table.rank).where(sql`open = 1`),
  ],
);

export const runs = pgTable(
  'runs',
  {
    ordinal: whole('ordinal').primaryKey().generatedByDefaultAsIdentity(),
    id: name('id').notNull(),
    pipeline: name('pipeline').notNull(),
    status: name('status').notNull(),
    dueAt: whole('due_at'),
    folded: name('folded').notNull(),
    value: text('value').notNull(),
  },
  (table) => [
    uniqueIndex('runs_id').on(table.id),
    index('runs_pipeline').on(table.pipeline, table.ordinal),
    index('runs_status').on(table.status, table.ordinal),
    index('runs_pipeline_status').on(table.pipeline, table.status, table.ordinal),
    index('runs_due').on(table.dueAt).where(sql`due_at is not null`),
  ],
);

export const counters = pgTable(
  'counters',
  {
    grain: whole('grain').notNull(),
    pipeline: name('pipeline').notNull(),
    start: whole('start').notNull(),
    name: name('name').notNull(),
    value: doublePrecision('value').notNull(),
  },
  (table) => [
    primaryKey({ columns: [table.grain, table.pipeline, table.start, table.name] }),
    index('counters_start').on(table.grain, table.start),
  ],
);

export const blobs = pgTable(
  'blobs',
  {
    pipeline: name('pipeline').notNull(),
    digest: name('digest').notNull(),
    bytes: bytes('bytes').notNull(),
  },
  (table) => [primaryKey({ columns: [table.pipeline, table.digest] })],
);

export const replies = pgTable(
  'replies',
  {
    scope: name('scope').notNull(),
    requestDigest: text('request_digest').notNull(),
    status: whole('status').notNull(),
    expiresAt: whole('expires_at').notNull(),
    body: text('body').notNull(),
  },
  (table) => [uniqueIndex('replies_scope').on(indexed(table.scope)), index('replies_expiry').on(table.expiresAt)],
);
