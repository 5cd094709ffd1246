// An operator who knows the truth and tells it, about the plan that they were shown. Their words may arrive late.
import { call } from './network.js';
import { stageOf, taskOf } from './pipeline.js';
import { mayStillLand } from './provider.js';
import { isRight } from './workspace.js';

export function* operate(world, view) {
  if (world.faulty && world.dice.percent(35)) return;
  const { plan } = view;
  for (const artifact of plan.artifacts) {
    if (['changed_outside', 'origin_unknown', 'unverified'].includes(artifact.production.reason)) {
      yield* rule(world, view, artifact);
    }
  }
  for (const { key, unsettled } of plan.effects) if (unsettled) yield* settle(world, { run: view.run, key });
  for (const extraction of plan.extractions) yield* settleExtraction(world, view, extraction);
  if (world.faults.has('ledger: restored') && world.dice.percent(30)) yield* reviewRestore(world);
  for (const { reason, effect } of plan.stages) {
    const decision = DECISIONS[reason];
    if (decision) yield* decide(world, { run: view.run, key: effect.key }, decision);
  }
}

/** An operator may also want sound work done again. */
export function* askForRedo(world, { run, plan }) {
  const artifact = world.dice.pick(plan.artifacts.filter(({ production }) => production.action === 'keep'));
  if (!artifact) return;
  world.fault('operator: asks for a redo', artifact.path);
  const body = { path: artifact.path, ruling: 'redo', reason: 'Once more.', as_of: plan.position };
  yield* call(world, { route: 'createRuling', params: { run }, body });
}

const DECISIONS = {
  approval_needed: 'approve',
  inputs_rebuilt: 'approve',
  effect_compensated: 'rearm',
  effect_would_repeat: 'rearm',
};

function* rule(world, { run, plan, design, files }, { path, stage: name }) {
  const stage = stageOf(design, name);
  const file = files.get(path);
  const wrong = !file.whole || !file.subject;
  const ruling = isRight(stage, file, files) ? 'accept' : wrong && world.dice.percent(50) ? 'revoke' : 'redo';
  const body = {
    path,
    sha256: file.sha256,
    ruling,
    reason: 'I looked.',
    as_of: plan.position,
    snapshot: plan.snapshot,
  };
  yield* call(world, { route: 'createRuling', params: { run }, body, task: taskOf(stage, files) });
}

/** Says what became of each doubtful try, once that can no longer change. */
function* settle(world, params) {
  const { provider, referee } = world;
  const effect = yield { route: 'getEffect', params };
  if (!effect.unsettled) return;
  for (const { try: number, outcome: recorded } of effect.tries) {
    const sending =
      provider.find(effect.key, number) ?? provider.account(effect, number, referee.effects.subjectOf(effect));
    if (!sending || sending.rearmed || mayStillLand(sending)) continue;
    if (sending.fate === 'partial' && recorded === 'partial') sending.fate = 'undone';
    const outcome = { landed: 'delivered', partial: 'partial', undone: 'compensated' }[sending.fate] ?? 'not_delivered';
    if (outcome === recorded && !effect.contradicted) continue;
    const body = { try: number, outcome, source: 'operator', proof: `I asked the provider at ${effect.position}.` };
    yield* call(world, { route: 'postEvidence', params, body });
  }
}

function* settleExtraction(world, { run, plan, design }, { id, stage, status }) {
  if (status === 'pending' || status === 'retry') return;
  const body = { decision: world.dice.pick(['accept', 'restart']), reason: 'I looked.', as_of: plan.position };
  const paths = stageOf(design, stage).outputs.map(({ path }) => path);
  yield* call(world, { route: 'settleExtraction', params: { run, extraction: id }, body, paths });
}

function* reviewRestore(world) {
  if (!world.provider.isAccountedFor()) return;
  const params = { pipeline: world.design.pipeline };
  yield* call(world, { route: 'reviewRestore', params, body: { reason: 'I asked the provider.' } });
}

function* decide(world, params, decision) {
  const { payload_digest, position, state } = yield { route: 'getEffect', params };
  if (decision === 'rearm' && state !== 'delivered' && state !== 'compensated') return;
  yield* call(world, { route: 'decideEffect', params, body: { decision, payload_digest, as_of: position } });
}
