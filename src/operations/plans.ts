import { takeReceipts } from '../core/intake.js';
import { jsonWith, type Pieces, slices } from './documents.js';
import { Answer, type Operation } from './kernel/call.js';
import { numberIn } from './kernel/paging.js';
import { View } from './kernel/view.js';
import { readPosted } from './listings.js';
import { offersOf } from './receipts.js';
import { planIn } from './snapshot-commit.js';
import { committedSnapshot } from './snapshots.js';
import { findArtifacts, openPlan, openStages } from './stored-plans.js';

async function* arrayOf(items: readonly unknown[]): Pieces {
  let separator = '[';
  for (const slice of slices(items)) {
    yield separator + JSON.stringify(slice).slice(1, -1);
    separator = ',';
  }
  yield separator === '[' ? '[]' : ']';
}

export const getPlan: Operation<'getPlan'> = async ({ store, pipeline, params, query }) => {
  const { limit, cursor, stages: withStages = true, ...filter } = query;
  const view = await View.of(store, pipeline);
  const { id, commit } = await committedSnapshot(view, params.snapshot, params.run);
  const plan = await openPlan(view, commit);
  const head = { snapshot: id, position: commit.position, ...plan.head };
  const stages = withStages ? (await openStages(view, commit)).json() : arrayOf([]);
  if (limit === undefined && cursor === undefined && Object.keys(filter).length === 0) {
    return new Answer({ text: jsonWith(head, { stages, artifacts: plan.json() }) });
  }
  const start = numberIn(cursor) ?? 0;
  const { found, next } =
    limit === 0
      ? { found: [], next: plan.pages.length > 0 ? start : undefined }
      : await findArtifacts(plan, filter, start, limit ?? Number.POSITIVE_INFINITY);
  const paged = limit === undefined ? head : { ...head, next_cursor: next === undefined ? null : `${next}` };
  return new Answer({ text: jsonWith(paged, { stages, artifacts: arrayOf(found) }) });
};

/** Stands for the run that a preview would start. No run can have this id. */
const UNSTARTED = '.';

export const previewPlan: Operation<'previewPlan'> = async ({ store, graphs, pipeline, body }) => {
  const graph = graphs.compile(body.manifest);
  const view = await View.of(store, pipeline);
  const continued = body.continues === undefined ? undefined : await view.run(body.continues);
  const run = continued ?? { id: UNSTARTED, chain: UNSTARTED };
  const listing = await readPosted(view, body.manifest, body, body.partial);
  await view.apply(takeReceipts(view, graph, run.chain, await view.apply(offersOf(body.receipts ?? []))));
  const { head, artifacts } = await planIn(view, { run, graph, listing });
  return new Answer({
    text: jsonWith({ snapshot: null, position: view.position, ...head }, { artifacts: arrayOf(artifacts) }),
  });
};
