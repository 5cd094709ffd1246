// Commits a run as a release.
import { isUnsettled, loadAwaited, stateOf } from '../core/effects/state.js';
import { Problem, quote } from '../core/problem.js';
import { type Reconciled, reconcile, type Source } from '../core/reconcile.js';
import type { RunRecord } from '../core/records.js';
import { assertOpen, runView, touched } from '../core/runs.js';
import { jsonWith } from './documents.js';
import { Answer, type Operation } from './kernel/call.js';
import { allOpen } from './kernel/paging.js';
import type { Transaction } from './kernel/transaction.js';
import { View } from './kernel/view.js';
import { keepReconciliation, sourceOf } from './reconciliations.js';
import { releaseJson, writeRelease } from './releases.js';
import { type Committed, committedSnapshot } from './snapshots.js';

export const commitRun: Operation<'commitRun'> = async (call) => {
  const { params, body } = call;
  const view = await View.of(call.store, call.pipeline);
  const isRepeat = (run: RunRecord) => run.release?.snapshot === body.snapshot;
  const answer = async (tx: Transaction) => {
    const run = await tx.run(params.run);
    const { head } = await tx.find('reconciliation', body.snapshot);
    const { commit } = await tx.find('snapshot', body.snapshot);
    // The run as it was at the commit, so that a repeat gets the same reply whatever has been looked at since.
    const plan = commit && { snapshot: body.snapshot, status: commit.status, totals: commit.totals };
    const then = { ...run, ...run.release, activeAt: run.release?.at ?? run.activeAt, plan };
    const fields = { ...runView(then, tx.pipeline, run.news), reconciliation: head };
    return new Answer({ text: jsonWith(fields, { release: releaseJson(view, run) }) });
  };
  const run = await view.run(params.run);
  if (isRepeat(run)) return call.write(answer);

  assertOpen(run);
  const snapshot = await committedSnapshot(view, body.snapshot, run.id);
  assertComplete(snapshot);
  const source = { ...(await sourceOf(call, view, snapshot)), releasing: true };
  const id = call.newId('rec');
  return call.write(
    async (tx) => {
      if (isRepeat(await tx.run(run.id))) return answer(tx);
      assertOpen(await tx.run(run.id));
      const reconciled = await tx.apply(reconcile(tx, source));
      assertCurrent(tx, source, reconciled);
      await assertSettled(tx);
      const receipt = await writeRelease(tx, run, source);
      if (!(await tx.load('reconciliation', snapshot.id))) await keepReconciliation(tx, id, snapshot, reconciled);
      const ended = touched(await tx.run(run.id), tx, 'committed');
      const { repairs, dataLoss } = ended;
      tx.putRun({ ...ended, release: { snapshot: snapshot.id, at: tx.now, receipt, repairs, dataLoss } });
      tx.record({ type: 'run.committed', run: run.id, once: `end:${run.id}`, data: { snapshot: snapshot.id } });
      return answer(tx);
    },
    { alone: true },
  );
};

function assertComplete({ id, commit: { status, totals } }: Committed): void {
  if (status === 'complete') return;
  const { stages, deliveries } = totals;
  const left = `${stages.run + stages.wait} stages to run, ${stages.hold} held, ${deliveries.upload + deliveries.copy + deliveries.wait + deliveries.inspect} deliveries to make`;
  throw new Problem('plan_incomplete', `The plan of the snapshot ${quote(id)} is ${status}, not complete: ${left}.`);
}

function assertCurrent(tx: Transaction, { stages, position }: Source, { items }: Reconciled): void {
  const path = items.find(({ outcome }) => outcome === 'skipped')?.path;
  const stage = stages.find(({ name }) => (tx.get('stage', name)?.news ?? 0) > position)?.name;
  const subject = path ?? stage;
  if (subject !== undefined)
    throw new Problem('snapshot_stale', `The ledger has news of ${quote(subject)} from after the snapshot.`);
}

/** Anywhere in the pipeline, since renaming a stage does not settle what it did. */
async function assertSettled(tx: Transaction): Promise<void> {
  const effects = await allOpen(tx, 'effect');
  await tx.apply(loadAwaited(effects));
  const effect = effects.find((each) => isUnsettled(stateOf(tx, each)));
  if (effect) throw new Problem('unsettled', `The effect ${quote(effect.key)} is ${stateOf(tx, effect)}.`);
  const [extraction] = await allOpen(tx, 'extraction');
  if (extraction)
    throw new Problem(
      'unsettled',
      `The extraction ${extraction.id} of ${quote(extraction.stage)} is ${extraction.status}.`,
    );
}
