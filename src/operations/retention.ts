// Drops the listings and plans of old snapshots. Events, receipts, effects, releases and open runs are never touched.
import type { Kind } from '../core/ledger.js';
import { PAGE_MAX_ITEMS } from '../core/limits.js';
import type { Rows, RunRecord } from '../core/records.js';
import { isClosed } from '../core/runs.js';
import { Document } from './documents.js';
import { assertMayUse } from './kernel/authority.js';
import type { Operation } from './kernel/call.js';
import type { Transaction } from './kernel/transaction.js';
import { parseRow } from './kernel/view.js';

async function* paged<Item>(fetch: (last: Item | undefined, limit: number) => Promise<Item[]>): AsyncGenerator<Item> {
  for (
    let page = await fetch(undefined, PAGE_MAX_ITEMS);
    page.length > 0;
    page = await fetch(page.at(-1), PAGE_MAX_ITEMS)
  )
    yield* page;
}

async function* rowsOf<K extends Kind>({ store, pipeline }: Transaction, kind: K): AsyncGenerator<Rows[K]> {
  const rows = paged<{ key: string; value: string }>((last, limit) =>
    store.allRows({ pipeline, kind, after: last?.key, limit }),
  );
  for await (const { key, value } of rows) yield parseRow(kind, key, value);
}

/** Marks the snapshots to drop, then deletes every blob that no remaining row names. */
async function retainIn(
  tx: Transaction,
  before: number,
  dryRun: boolean,
): Promise<{ snapshots: number; bytes: number }> {
  const { store, pipeline } = tx;
  const needed = new Set<string>();
  const documents = new Set<string>();
  const closed = new Set<string>();
  const runs = paged<{ id: string; value: string; ordinal: number }>((last, limit) =>
    store.runs({ pipelines: [pipeline], before: last?.ordinal, limit }),
  );
  for await (const { id, value } of runs) {
    const run = parseRow<RunRecord>('run', id, value);
    needed.add(run.manifest);
    if (run.release) documents.add(run.release.receipt);
    if (isClosed(run)) closed.add(id);
  }
  for await (const { brief, tries } of rowsOf(tx, 'extraction')) for (const blob of [brief, ...tries]) needed.add(blob);

  const dropped = new Set<string>();
  let snapshots = 0;
  for await (const snapshot of rowsOf(tx, 'snapshot')) {
    const { id, commit, listing } = snapshot;
    if (!snapshot.dropped && (!closed.has(snapshot.run) || snapshot.createdAt >= before)) {
      for (const digest of commit ? [...listing, commit.plan, commit.stages] : listing) documents.add(digest);
      continue;
    }
    dropped.add(id);
    if (snapshot.dropped) continue;
    snapshots++;
    if (!dryRun) tx.put('snapshot', id, { ...snapshot, dropped: true });
  }
  for await (const { head, items } of rowsOf(tx, 'reconciliation'))
    if (!dropped.has(head.snapshot)) documents.add(items);
  for (const digest of documents) {
    needed.add(digest);
    for (const { blob } of (await Document.open(store, pipeline, digest, 'document')).pages) needed.add(blob);
  }

  const unneeded = [...(await store.blobSizes(pipeline))].filter(([digest]) => !needed.has(digest));
  const result = { snapshots, bytes: unneeded.reduce((total, [, size]) => total + size, 0) };
  if (dryRun || (snapshots === 0 && unneeded.length === 0)) return result;
  tx.dropBlobs(unneeded.map(([digest]) => digest));
  tx.put('pipeline', '', { ...(await tx.load('pipeline', '')), retained: tx.next });
  tx.record({ type: 'pipeline.retained', data: { before: new Date(before).toISOString(), ...result } });
  return result;
}

export const retain: Operation<'retain'> = async ({ store, journal, caller, body, write }) => {
  if (body.pipeline !== undefined) assertMayUse(caller, body.pipeline);
  const pipelines = body.pipeline === undefined ? undefined : [body.pipeline];
  const total = { snapshots: 0, bytes: 0 };
  for await (const { pipeline } of paged<{ pipeline: string }>((last, limit) =>
    store.heads({ pipelines, after: last?.pipeline, limit }),
  )) {
    const { snapshots, bytes } = await journal.transact(
      pipeline,
      caller.principal,
      (tx) => retainIn(tx, Date.parse(body.before), body.dry_run === true),
      true,
    );
    total.snapshots += snapshots;
    total.bytes += bytes;
  }
  return write(async () => total);
};
