// Queries are built with Drizzle in the SQL that both engines share, and each shape is prepared on first use.
import { eq, type SQL, type SQLWrapper, sql } from 'drizzle-orm';
import type { Engine, Prepared, Tuple } from './engine.js';

/** Past this many pipelines one query is filtered by a list, so that a token's scope cannot bloat a statement. */
const MERGED_PIPELINES_MAX = 32;

interface Query extends SQLWrapper {
  _: { selectedFields: object; result: object[] };
}

/** A NULL column is a property left out. */
type Found<Q extends Query, Row = Q['_']['result'][number]> = {
  [Key in keyof Row]: null extends Row[Key] ? NonNullable<Row[Key]> | undefined : Row[Key];
};

type Values = Record<string, unknown>;

export function record<Row>(fields: readonly string[], tuple: Tuple): Row {
  const row: Values = {};
  for (const [index, field] of fields.entries()) if (tuple[index] !== null) row[field] = tuple[index];
  return row as Row;
}

export class Selector {
  private readonly shapes = new Map<string, { fields: string[]; run: Prepared }>();

  constructor(private readonly engine: Engine) {}

  /** `shape` must differ whenever `build` would give other SQL. */
  select<Q extends Query>(shape: string, values: Values, build: () => Q): Promise<Found<Q>[]> {
    return this.run(shape, values, () => {
      const query = build();
      return [query, query];
    });
  }

  /**
   * The first `values.limit` rows of some pipelines, or of all. Each pipeline's own first rows come from its index and
   * are then merged, so the cost depends neither on their history nor on that of the others.
   */
  page<Q extends Query>(
    shape: string,
    values: Values & { pipelines?: readonly string[]; limit: number },
    by: { pipeline: SQLWrapper; order: SQL },
    build: (inScope: SQL | undefined) => Q,
  ): Promise<Found<Q>[]> {
    if (!values.pipelines) return this.select(shape, values, () => build(undefined));
    const pipelines = [...new Set(values.pipelines)];
    if (pipelines.length === 0 || pipelines.length > MERGED_PIPELINES_MAX) {
      return this.select(`${shape} among`, values, () =>
        build(this.engine.among(by.pipeline, sql.placeholder('pipelines'))),
      );
    }
    const part = (index: number) => build(eq(by.pipeline, sql.placeholder(`${index}`)));
    return this.run(`${shape} in ${pipelines.length}`, { ...values, ...pipelines }, () => {
      const first = part(0);
      if (pipelines.length === 1) return [first, first];
      const parts = pipelines.map((_, index) => sql`select * from ${part(index)} as part`);
      const merged = sql.join(parts, sql` union all `);
      return [first, sql`select * from (${merged}) as parts order by ${by.order} limit ${sql.placeholder('limit')}`];
    });
  }

  private async run<Q extends Query>(shape: string, values: Values, build: () => [Q, SQLWrapper]): Promise<Found<Q>[]> {
    let known = this.shapes.get(shape);
    if (!known) {
      const [selection, query] = build();
      known = { fields: Object.keys(selection._.selectedFields), run: this.engine.prepare(query) };
      this.shapes.set(shape, known);
    }
    const { fields, run } = known;
    return (await run(values)).map((tuple) => record(fields, tuple));
  }
}
