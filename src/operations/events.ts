import type { LedgerEvent } from '../contract/reports.js';
import { isoTime } from '../core/ledger.js';
import type { Store, StoredEvent } from '../store/port.js';
import type { Operation } from './kernel/call.js';
import { SYSTEM } from './kernel/indexing.js';
import { numberIn, type PageQuery, pageOf } from './kernel/paging.js';

function show({ id, pipeline, position, run, type, principal, at, data, hash }: StoredEvent): LedgerEvent {
  return { cursor: `${id}`, pipeline, position, run, type, principal, at: isoTime(at), data: JSON.parse(data), hash };
}

function read(
  store: Store,
  query: PageQuery & { order?: string },
  filter: { pipelines?: readonly string[]; run?: string },
) {
  const range = { from: numberIn(query.cursor), newestFirst: query.order === 'newest' };
  return pageOf(
    query,
    (limit) => store.events({ ...filter, ...range, limit }),
    ({ id }) => id,
  );
}

export const listRunEvents: Operation<'listRunEvents'> = async ({ store, pipeline, params, query }) => {
  const { items, next_cursor } = await read(store, query, { pipelines: [pipeline], run: params.run });
  return { items: items.map(show), next_cursor };
};

export const readFeed: Operation<'readFeed'> = async ({ store, caller, query, within }) => {
  const { items, next_cursor } = await read(store, query, { pipelines: within });
  const visible = items.filter(({ pipeline }) => pipeline !== SYSTEM || caller.role === 'operator');
  const resume = `${items.at(-1)?.id ?? query.cursor ?? 0}`;
  return { items: visible.map(show), next_cursor: query.order === 'newest' ? next_cursor : resume };
};
