import type { ReconciledItem, ReconciliationHead } from '../contract/runs.js';
import { isoTime } from '../core/ledger.js';
import { type Reconciled, reconcile as repair, type Source } from '../core/reconcile.js';
import { touched } from '../core/runs.js';
import { Document, jsonWith, type Pieces, slices, writeDocument } from './documents.js';
import { Answer, type Context, type Operation } from './kernel/call.js';
import { rowPage } from './kernel/paging.js';
import type { Transaction } from './kernel/transaction.js';
import { View } from './kernel/view.js';
import { type Committed, committedSnapshot } from './snapshots.js';
import { openPlan, openStages } from './stored-plans.js';

/** Reads a snapshot's whole plan. That is done before the write, which then only has to decide. */
export async function sourceOf(
  { graphs }: Context,
  view: View,
  { id, run, commit }: Committed,
): Promise<Omit<Source, 'releasing'>> {
  return {
    graph: await graphs.of(view.pipeline, await view.run(run)),
    snapshot: id,
    position: commit.position,
    stages: await (await openStages(view, commit)).items(),
    artifacts: await (await openPlan(view, commit)).items(),
  };
}

/** Stores a reconciliation whose repairs are already in the transaction. */
export async function keepReconciliation(
  tx: Transaction,
  id: string,
  snapshot: Committed,
  { items, counts, dataLoss }: Reconciled,
): Promise<ReconciliationHead> {
  const writer = tx.writer();
  const document = await writeDocument(writer, null, slices(items));
  await tx.attach(writer);
  const head = { id, snapshot: snapshot.id, created_at: isoTime(tx.now), counts, data_loss: dataLoss };
  tx.put('reconciliation', snapshot.id, { head, run: snapshot.run, rank: tx.next, items: document });

  const run = await tx.run(snapshot.run);
  const repairs = { ...run.repairs };
  for (const outcome of Object.keys(counts) as (keyof typeof counts)[]) repairs[outcome] += counts[outcome];
  tx.putRun({ ...touched(run, tx), repairs, dataLoss: run.dataLoss + dataLoss });
  tx.record({
    type: 'reconciliation.made',
    run: run.id,
    once: `reconciliation:${snapshot.id}`,
    data: { id, snapshot: snapshot.id, counts, data_loss: dataLoss },
  });
  return head;
}

/** Read only once the write that stored them has been answered. */
async function* itemsOf({ store, pipeline }: View, digest: string): Pieces {
  yield* (await Document.open<ReconciledItem>(store, pipeline, digest, 'reconciliation')).json();
}

export const reconcile: Operation<'reconcile'> = async (call) => {
  const view = await View.of(call.store, call.pipeline);
  const snapshot = await committedSnapshot(view, call.body.snapshot, call.params.run);
  const source = (await view.load('reconciliation', snapshot.id)) ? undefined : await sourceOf(call, view, snapshot);
  const id = call.newId('rec');
  return call.write(async (tx) => {
    const isNew = source && !(await tx.load('reconciliation', snapshot.id));
    if (isNew) await keepReconciliation(tx, id, snapshot, await tx.apply(repair(tx, { ...source, releasing: false })));
    const { head, items } = await tx.find('reconciliation', snapshot.id);
    return new Answer({ text: jsonWith(head, { items: itemsOf(view, items) }) }, { status: isNew ? 201 : 200 });
  });
};

export const listReconciliations: Operation<'listReconciliations'> = async ({ store, pipeline, params, query }) => {
  const { items, next_cursor } = await rowPage(await View.of(store, pipeline), 'reconciliation', params.run, query);
  return { items: items.map(({ head }) => head), next_cursor };
};
