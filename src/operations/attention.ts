// All that needs a person. It is read from open rows and unfinished runs, so it costs what is wrong, not what is old.
import type { Concern } from '../contract/reports.js';
import { approvalStatus, isStartable, isUnsettled, loadAwaited, stateOf } from '../core/effects/state.js';
import { nextStep } from '../core/effects/view.js';
import { extractionHead, takesAnswers } from '../core/extraction/state.js';
import { isoTime, type Kind } from '../core/ledger.js';
import { PAGE_MAX_ITEMS } from '../core/limits.js';
import { compareText, pathKey } from '../core/paths.js';
import type { EffectRecord, ExtractionRecord, Rows, RunRecord } from '../core/records.js';
import type { Operation } from './kernel/call.js';
import { SYSTEM } from './kernel/indexing.js';
import { allOpen, slicePage } from './kernel/paging.js';
import { parseRow, View } from './kernel/view.js';
import { lastRestore, restraintsOn } from './restore.js';
import { heirOf } from './runs.js';
import { findArtifacts, openPlan, openStages } from './stored-plans.js';

const GRAVITY: Concern['kind'][] = [
  'data_loss',
  'effect',
  'extraction',
  'approval',
  'artifact',
  'stage',
  'restore',
  'run',
  'freeze',
];
/** Of each sort, for one run. Its plan has the rest. */
const PER_RUN_MAX = 20;
/** A stage held for any other reason is listed as its output, effect, extraction or freeze. */
const OWN_HOLDS = ['input_missing', 'effect_compensated', 'effect_would_repeat'];

const LOST = 'Its receipted bytes are gone. Put them back from a backup, or run its stage to make them again.';

type Found = Omit<Concern, 'pipeline'>;

export const listConcerns: Operation<'listConcerns'> = async ({ store, query, within }) => {
  const views = new Map<string, View>();
  const concerns: Concern[] = [];
  const gather = async <Item extends { pipeline: string }>(
    items: Item[],
    find: (view: View, item: Item) => Promise<Found[]>,
  ) => {
    for (const item of items) {
      const { pipeline } = item;
      const view = views.get(pipeline) ?? (await View.of(store, pipeline));
      views.set(pipeline, view);
      for (const found of await find(view, item)) concerns.push({ pipeline, ...found });
    }
  };
  const bounds = { pipelines: within, limit: PAGE_MAX_ITEMS };
  const withOpen = async (kind: Kind) =>
    (await store.pipelinesWithOpen(kind)).flatMap((pipeline) =>
      within?.includes(pipeline) === false ? [] : { pipeline },
    );
  await gather(await withOpen('effect'), (view) => ofEachOpen(view, 'effect', ofEffect));
  await gather(await withOpen('extraction'), (view) => ofEachOpen(view, 'extraction', ofExtraction));
  await gather(await withOpen('pipeline'), ofPipeline);
  if ((await lastRestore(store)) !== undefined) await gather(await store.heads(bounds), ofRestore);
  for (const status of ['blocked', 'failed', 'interrupted', 'running']) {
    const runs = (await store.runs({ ...bounds, status })).map(({ id, pipeline, value }) => ({
      pipeline,
      run: parseRow<RunRecord>('run', id, value),
    }));
    await gather(
      runs.filter(({ run }) => status !== 'running' || run.frozen || run.plan?.totals.lost),
      (view, { run }) => ofRun(view, run),
    );
  }

  // A blocked run is listed only where nothing more exact says why.
  const explained = new Set(concerns.filter(({ kind }) => kind !== 'run').map(({ run }) => run));
  const listed = concerns.filter(
    ({ kind, reason, run }) => kind !== 'run' || reason !== 'blocked' || !explained.has(run),
  );
  listed.sort((a, b) => GRAVITY.indexOf(a.kind) - GRAVITY.indexOf(b.kind) || compareText(b.since, a.since));
  return slicePage(listed, query);
};

async function ofEachOpen<K extends Kind>(
  view: View,
  kind: K,
  find: (view: View, row: Rows[K]) => Promise<Found[]>,
): Promise<Found[]> {
  const found: Found[] = [];
  for (const row of await allOpen(view, kind)) found.push(...(await find(view, row)));
  return found;
}

async function ofEffect(view: View, effect: EffectRecord): Promise<Found[]> {
  await view.apply(loadAwaited([effect]));
  const state = stateOf(view, effect);
  const approval = approvalStatus(view, effect);
  const waiting = isStartable(state) && approval !== 'approved' && approval !== 'denied';
  if (!isUnsettled(state) && !waiting) return [];
  const run = await heirOf(view, await view.run(effect.run));
  if (waiting && run.status === 'cancelled') return [];
  const reason = effect.contradicted ? 'contradicted' : waiting ? `approval_${approval}` : state;
  const since = isoTime(effect.tries.at(-1)?.startedAt ?? effect.since);
  return [
    {
      kind: waiting ? 'approval' : 'effect',
      run: run.id,
      subject: effect.key,
      reason,
      next: nextStep(view, effect),
      since,
    },
  ];
}

async function ofExtraction(view: View, extraction: ExtractionRecord): Promise<Found[]> {
  if (takesAnswers(extraction)) return [];
  const { id, status, next, created_at } = extractionHead(extraction, view.position);
  const run = await heirOf(view, await view.run(extraction.run));
  return [{ kind: 'extraction', run: run.id, subject: id, reason: status, next, since: created_at }];
}

const frozenConcern = (subject: string, since: string, run?: string): Found => ({
  kind: 'freeze',
  run,
  subject,
  reason: 'frozen',
  next: 'Lift the freeze when it is safe to go on.',
  since,
});

async function ofPipeline(view: View): Promise<Found[]> {
  const { frozen, troubled } = (await view.load('pipeline', '')) ?? {};
  return [
    ...(frozen ? [frozenConcern(view.pipeline, frozen.at)] : []),
    ...(troubled ? await ofPlan(view, await view.run(troubled)) : []),
  ];
}

async function ofRestore(view: View): Promise<Found[]> {
  const { restore } = await restraintsOn(view);
  if (restore === undefined || view.pipeline === SYSTEM) return [];
  const next = 'Account for the effects made after the backup, then mark the restore as reviewed.';
  return [{ kind: 'restore', subject: view.pipeline, reason: 'restored', next, since: isoTime(restore) }];
}

async function ofRun(view: View, run: RunRecord): Promise<Found[]> {
  const found = await ofPlan(view, run);
  if (run.frozen) found.push(frozenConcern(run.id, run.frozen.at, run.id));
  if (run.status === 'running') return found;
  return [
    ...found,
    {
      kind: 'run',
      run: run.id,
      subject: run.id,
      reason: run.status,
      next: 'Resume it, or cancel it.',
      since: isoTime(run.activeAt),
    },
  ];
}

async function ofPlan(view: View, run: RunRecord): Promise<Found[]> {
  if (!run.plan || (run.plan.totals.lost === 0 && run.plan.totals.stages.hold === 0)) return [];
  const snapshot = await view.load('snapshot', run.plan.snapshot);
  if (!snapshot?.commit || snapshot.dropped) return [];
  const { commit } = snapshot;
  const plan = await openPlan(view, commit);
  const lost = (await findArtifacts(plan, { lost: true }, 0, PER_RUN_MAX)).found;
  const held = (await findArtifacts(plan, { action: 'hold', lost: false }, 0, PER_RUN_MAX)).found.filter(
    ({ production }) => production.reason !== 'input_missing',
  );
  const stages = (await (await openStages(view, commit)).items()).filter(
    ({ action, reason }) => action === 'hold' && OWN_HOLDS.includes(reason),
  );

  const common = { run: run.id, since: isoTime(snapshot.createdAt) };
  const found: Found[] = stages
    .slice(0, PER_RUN_MAX)
    .map(({ name, reason, next }) => ({ kind: 'stage', subject: name, reason, next, ...common }));
  for (const {
    path,
    production: { reason, next },
    record,
  } of [...lost, ...held]) {
    // A ruling or a new receipt since the snapshot has already answered it.
    const answered = ((await view.load('path', pathKey(path)))?.news ?? 0) > commit.position;
    if (!answered)
      found.push({
        kind: record.lost ? 'data_loss' : 'artifact',
        subject: path,
        reason,
        next: record.lost ? LOST : next,
        ...common,
      });
  }
  return found;
}
