// One turn of an honest runner: look, then do what the plan leaves. Actors are generators. They yield a request to be
// sent, or nothing where they may be overtaken, put to sleep or killed.
import { extractSummary } from './agent.js';
import { call } from './network.js';
import { askForRedo, operate } from './operator.js';
import { inChain, manifestOf, stageOf, taskOf } from './pipeline.js';
import { attemptStage, scriptStage } from './worker.js';
import { entriesOf } from './workspace.js';

/** The latest run, or a new one if that is closed or has another manifest. */
function* join(world) {
  const { design, dice } = world;
  const { items } = yield { route: 'listRuns', query: { pipeline: design.pipeline, limit: '1' } };
  const open = items.find(({ status }) => status !== 'committed' && status !== 'superseded' && status !== 'cancelled');
  if (open && world.designs.get(open.id).edition === design && !world.strikes('manifest')) return open;
  const id = world.newName('run');
  const continues = dice.percent(85) ? open?.id : undefined;
  world.designs.set(id, inChain(design, world.designs.get(continues)?.chain ?? id));
  return yield* call(world, { route: 'createRun', body: { id, manifest: manifestOf(design), continues } });
}

export function* look(world) {
  const { id: run, position, refused } = yield* join(world);
  if (refused) return undefined;
  const { workspace, dice } = world;
  const design = world.designs.get(run);
  const flaw = world.strikes('listing') && dice.pick(['quick', 'partial', 'no destination', 'no destination']);
  const files = new Map(workspace.files);
  const objects = flaw === 'no destination' ? undefined : new Map(workspace.site(design.location));
  const digested = world.siteHasDigests;
  const entries = [...files.values()].flatMap((file) => entriesOf(file, flaw === 'quick' && dice.percent(70)));
  const body = {
    as_of: position,
    partial: flaw === 'partial',
    files: entries.filter(() => flaw !== 'partial' || dice.percent(70)),
    destinations: objects && {
      site: Array.from(objects.values(), (each) => (digested ? each : { ...each, sha256: undefined })),
    },
  };
  const sight = { design, files, objects, digested, partial: flaw === 'partial' || flaw === 'quick' };
  if (flaw) world.fault(`listing: ${flaw}`);
  const { id: snapshot, plan } = yield* call(world, { route: 'createSnapshot', params: { run }, body, sight });
  return plan && { run, snapshot, plan, ...sight, plannedAt: world.clock.now };
}

export function* runner(world, self) {
  const view = yield* look(world);
  if (!view) return;
  const { run, snapshot, plan } = view;
  const params = { run };
  if (world.strikes('operator')) yield* askForRedo(world, view);
  if (plan.status === 'complete') {
    const { status } = yield* call(world, { route: 'commitRun', params, body: { snapshot } });
    self.committed = status === 'committed';
    return;
  }
  if (world.dice.percent(25)) yield* call(world, { route: 'reconcile', params, body: { snapshot } });
  for (const artifact of plan.artifacts) {
    for (const delivery of artifact.deliveries) yield* deliver(world, view, artifact, delivery);
  }
  for (const planned of plan.stages) {
    const stage = stageOf(view.design, planned.name);
    const retry = yield* recover(world, view, stage, planned);
    if (planned.action !== 'run' && !retry) continue;
    // A runner that finds other inputs than it planned for looks again.
    if (taskOf(stage, world.workspace.files) !== taskOf(stage, view.files)) continue;
    const needed = plan.artifacts
      .filter((each) => each.stage === stage.name && each.production.action === 'produce')
      .map(({ path }) => path);
    const work = !stage.effect && world.strikes('script') ? scriptStage : attemptStage;
    yield* work(world, self, { ...view, stage, planned, needed });
  }
  for (const { stage, status } of plan.extractions) {
    if (status === 'pending' || status === 'retry' || world.dice.percent(25)) yield* extractSummary(world, run, stage);
  }
  if (plan.status === 'blocked') yield* operate(world, view);
}

/** Proves dead workers stopped, and probes. True if an ambiguous effect may simply be sent again. */
function* recover(world, { run, plan }, stage, { attempt, effect }) {
  if (attempt && attempt.status !== 'stopped' && world.referee.attempts.get(attempt.id)?.worker.ended) {
    const params = { run, attempt: attempt.id };
    if (world.dice.percent(70)) yield* call(world, { route: 'stopAttempt', params, body: { proof: 'It is gone.' } });
  }
  if (effect?.state !== 'outcome_ambiguous' || world.dice.percent(20)) return false;
  const params = { run, key: effect.key };
  const seen = yield { route: 'getEffect', params };
  if (stage.effect.probe && seen.state === 'outcome_ambiguous') {
    const outcome = world.provider.probe(seen);
    const body = { try: seen.try, outcome, source: 'probe', proof: 'It looked.', observed_at: seen.server_time };
    const probed = outcome === 'not_found' ? world.provider.find(seen.key, seen.try) : undefined;
    yield* call(world, { route: 'postEvidence', params, body, probed });
    return false;
  }
  const settled = (name) => plan.stages.find((each) => each.name === name).action === 'skip';
  const ready = plan.artifacts.every(
    (each) => each.stage !== stage.name || ['keep', 'produce'].includes(each.production.action),
  );
  return seen.retry_safe && ready && stage.needs.every(settled) && plan.stages.every(({ work_key }) => work_key);
}

function* deliver(world, { run, design }, { path, production }, { key, action, from }) {
  if (action !== 'upload' && action !== 'copy') return;
  yield;
  const { workspace, dice } = world;
  const source = action === 'copy' ? workspace.site(design.location).get(from) : workspace.files.get(path);
  // A sender verifies the planned digest before anything becomes visible.
  if (source?.sha256 !== production.evidence.sha256) return;
  const outcome = world.strikes('destination') ? dice.pick(['failed', 'unknown', 'unknown']) : 'delivered';
  const arrive = () => workspace.store(design.location, key, source);
  const generation = outcome === 'delivered' ? arrive().generation : undefined;
  if (outcome !== 'delivered') world.fault(`delivery: ${outcome}`, key);
  if (outcome === 'unknown' && dice.percent(70)) world.later(1 + dice.below(100), `${key} arrives`, arrive);

  const sent = { path, destination: 'site', key, sha256: source.sha256, size: source.size, generation };
  const params = { run };
  yield* call(world, { route: 'postDeliveries', params, body: { deliveries: [{ ...sent, outcome, via: action }] } });
  if (outcome !== 'delivered' || world.strikes('script')) return;
  yield* call(world, { route: 'postReceipts', params, body: { receipts: [{ kind: 'publication', ...sent }] } });
}
