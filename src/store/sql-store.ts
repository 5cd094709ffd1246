// The port, once for both engines.
import { setImmediate as nextTurn } from 'node:timers/promises';
import { and, asc, desc, eq, getTableColumns, gt, gte, isNotNull, lt, lte, type SQLWrapper, sql } from 'drizzle-orm';
import { QueryBuilder } from 'drizzle-orm/sqlite-core';
import type { Engine } from './engine.js';
import { GroupCommit } from './group-commit.js';
import { GRAIN_MS, type Store } from './port.js';
import { blobs, counters, events, heads, replies, runs, stateRows } from './schema.js';
import { Selector } from './select.js';

/** Expired replies leave in transactions this small, so that a backlog never keeps a request waiting. */
const REPLIES_DROPPED_AT_ONCE = 1000;
const BEYOND_ALL = Number.MAX_SAFE_INTEGER;

const query = new QueryBuilder();
const given = sql.placeholder;

const { pipeline: _pipeline, ...ROW } = getTableColumns(stateRows);
const { changes: _changes, ...EVENT } = getTableColumns(events);
const RUN = { id: runs.id, pipeline: runs.pipeline, status: runs.status, dueAt: runs.dueAt, value: runs.value };

const is = ({ indexed }: Engine, column: SQLWrapper, name: string) => eq(indexed(column), indexed(given(name)));
const ofKind = () => and(eq(stateRows.pipeline, given('pipeline')), eq(stateRows.kind, given('kind')));
const flagged = <Found extends { open: number }>(rows: Found[]) =>
  rows.map((row) => ({ ...row, open: row.open === 1 }));
/** PostgreSQL compares a whole-number column only with a whole number. */
const bound = (value: number) => Math.max(-BEYOND_ALL, Math.min(BEYOND_ALL, Math.ceil(value)));

function stateReads(engine: Engine, selector: Selector) {
  return {
    async head(pipeline) {
      const [head] = await selector.select('head', { pipeline }, () =>
        query
          .select({ position: heads.position, hash: heads.hash, at: heads.at, now: sql<number>`${engine.clock}` })
          .from(sql`(select 1) as one`)
          .leftJoin(heads, eq(heads.pipeline, given('pipeline'))),
      );
      return { position: 0, hash: '', at: 0, now: 0, ...(head as object) };
    },

    heads: ({ pipelines, after = '', limit }) =>
      selector.page(
        'heads',
        { pipelines, after, limit },
        { pipeline: heads.pipeline, order: sql`pipeline` },
        (inScope) =>
          query
            .select()
            .from(heads)
            .where(and(inScope, gt(heads.pipeline, given('after'))))
            .orderBy(heads.pipeline)
            .limit(given('limit')),
      ),

    async rows(pipeline, kind, keys) {
      if (keys.length === 0) return new Map();
      const one = keys.length === 1;
      const found = await selector.select(one ? 'row' : 'rows', { pipeline, kind, keys, key: keys[0] }, () =>
        query
          .select({ key: stateRows.key, value: stateRows.value })
          .from(stateRows)
          .where(
            and(
              ofKind(),
              one ? is(engine, stateRows.key, 'key') : engine.among(stateRows.key, given('keys'), engine.indexed),
            ),
          ),
      );
      return new Map(found.map(({ key, value }) => [key, value]));
    },

    rowsInScope: ({ before = BEYOND_ALL, ...rest }) =>
      selector
        .select('rowsInScope', { ...rest, before: bound(before) }, () =>
          query
            .select(ROW)
            .from(stateRows)
            .where(
              and(
                ofKind(),
                isNotNull(stateRows.scope),
                is(engine, stateRows.scope, 'scope'),
                lt(stateRows.rank, given('before')),
              ),
            )
            .orderBy(desc(stateRows.rank))
            .limit(given('limit')),
        )
        .then(flagged),

    openRows({ before = BEYOND_ALL, ...rest }) {
      const by = { pipeline: stateRows.pipeline, order: sql`rank desc` };
      // A literal, since a partial index serves only a query that visibly implies its condition.
      const isOpen = sql`open = 1`;
      return selector
        .page('openRows', { ...rest, before: bound(before) }, by, (inScope) =>
          query
            .select()
            .from(stateRows)
            .where(and(inScope, isOpen, eq(stateRows.kind, given('kind')), lt(stateRows.rank, given('before'))))
            .orderBy(by.order)
            .limit(given('limit')),
        )
        .then(flagged);
    },

    allRows: (values) =>
      selector
        .select(`allRows ${values.after === undefined}`, values, () =>
          query
            .select(ROW)
            .from(stateRows)
            .where(
              and(
                ofKind(),
                values.after === undefined
                  ? undefined
                  : gt(engine.indexed(stateRows.key), engine.indexed(given('after'))),
              ),
            )
            .orderBy(engine.indexed(stateRows.key))
            .limit(given('limit')),
        )
        .then(flagged),
  } satisfies Partial<Store>;
}

function historyReads(engine: Engine, selector: Selector) {
  return {
    async run(id) {
      const [run] = await selector.select('run', { id }, () =>
        query
          .select(RUN)
          .from(runs)
          .where(eq(runs.id, given('id'))),
      );
      return run;
    },

    runs({ pipelines, status, text, before = BEYOND_ALL, limit }) {
      const pattern = text && `%${text.toLowerCase().replace(/[!%_]/g, '!$&')}%`;
      const by = { pipeline: runs.pipeline, order: sql`ordinal desc` };
      const values = { pipelines, status, pattern, before: bound(before), limit };
      return selector.page(`runs ${!status} ${!text}`, values, by, (inScope) =>
        query
          .select({ ...RUN, ordinal: runs.ordinal })
          .from(runs)
          .where(
            and(
              inScope,
              status ? eq(runs.status, given('status')) : undefined,
              text ? sql`${runs.folded} like ${given('pattern')} escape '!'` : undefined,
              lt(runs.ordinal, given('before')),
            ),
          )
          .orderBy(by.order)
          .limit(given('limit')),
      );
    },

    dueRuns: (at, limit) =>
      selector.select('dueRuns', { at: bound(at), limit }, () =>
        query
          .select(RUN)
          .from(runs)
          .where(lte(runs.dueAt, given('at')))
          .orderBy(asc(runs.dueAt))
          .limit(given('limit')),
      ),

    events({ pipelines, run, newestFirst, from = newestFirst ? BEYOND_ALL : 0, limit }) {
      // A run's index is always the narrower, so an expression hides the pipeline's from the planner.
      const pipeline = run === undefined ? events.pipeline : sql`(${events.pipeline} || '')`;
      const by = { pipeline, order: newestFirst ? sql`id desc` : sql`id` };
      const values = { pipelines, run, from: bound(from), limit };
      return selector.page(`events ${run === undefined} ${newestFirst}`, values, by, (inScope) =>
        query
          .select(EVENT)
          .from(events)
          .where(
            and(
              inScope,
              run === undefined ? undefined : eq(events.run, given('run')),
              (newestFirst ? lt : gt)(events.id, given('from')),
            ),
          )
          .orderBy(by.order)
          .limit(given('limit')),
      );
    },

    counters({ pipelines, grain, from, to, byPipeline, byStart }) {
      const values = { pipelines, grain: GRAIN_MS[grain], from: bound(from), to: bound(to) };
      return selector.select(`counters ${!pipelines} ${byPipeline} ${byStart}`, values, () => {
        const groups = {
          ...(byStart && { start: counters.start }),
          ...(byPipeline && { pipeline: counters.pipeline }),
          name: counters.name,
        };
        const keys = Object.values(groups);
        return query
          .select({ ...groups, value: sql<number>`sum(${counters.value})` })
          .from(counters)
          .where(
            and(
              eq(counters.grain, given('grain')),
              pipelines && engine.among(counters.pipeline, given('pipelines')),
              gte(counters.start, given('from')),
              lt(counters.start, given('to')),
            ),
          )
          .groupBy(...keys)
          .orderBy(...keys);
      });
    },
  } satisfies Partial<Store>;
}

function contentReads(engine: Engine, selector: Selector) {
  return {
    async blob(pipeline, digest) {
      const [found] = await selector.select('blob', { pipeline, digest }, () =>
        query
          .select({ bytes: blobs.bytes })
          .from(blobs)
          .where(and(eq(blobs.pipeline, given('pipeline')), eq(blobs.digest, given('digest')))),
      );
      return found?.bytes;
    },

    async blobSizes(pipeline, digests) {
      const found = await selector.select(`blobSizes ${!digests}`, { pipeline, digests }, () =>
        query
          .select({ digest: blobs.digest, size: sql<number>`length(${blobs.bytes})` })
          .from(blobs)
          .where(and(eq(blobs.pipeline, given('pipeline')), digests && engine.among(blobs.digest, given('digests')))),
      );
      return new Map(found.map(({ digest, size }) => [digest, size]));
    },

    async reply(scope) {
      const [reply] = await selector.select('reply', { scope }, () =>
        query
          .select()
          .from(replies)
          .where(and(is(engine, replies.scope, 'scope'), gt(replies.expiresAt, engine.clock))),
      );
      return reply;
    },
  } satisfies Partial<Store>;
}

export function sqlStore(engine: Engine): Store {
  const selector = new Selector(engine);
  const commits = new GroupCommit(engine);
  return {
    ...stateReads(engine, selector),
    ...historyReads(engine, selector),
    ...contentReads(engine, selector),
    append: (append) => commits.append(append),
    putBlobs: (pipeline, list) => engine.putBlobs(pipeline, list),

    async dropExpiredReplies() {
      while ((await engine.dropExpiredReplies(REPLIES_DROPPED_AT_ONCE)) === REPLIES_DROPPED_AT_ONCE) await nextTurn();
    },

    async close() {
      await commits.settled();
      await engine.close();
    },
  };
}
