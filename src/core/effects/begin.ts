// Whether a worker may perform an effect. `proceed` is said here alone, and only together with a new try.
import type { BeginEffect, Beginning } from '../../contract/effects.js';
import type { EffectOptions } from '../../contract/manifest.js';
import { digestOf } from '../digest.js';
import type { Graph, StageNode } from '../graph.js';
import { isLive } from '../leases.js';
import { type Ledger, load, type Reading, sameJson } from '../ledger.js';
import { Problem, quote } from '../problem.js';
import type { AttemptRecord, EffectRecord, RunRecord } from '../records.js';
import { declaredEffect, loadDeclared, ownerOf, payloadOf, upcomingKey } from './declared.js';
import { type Ask, asked, bindRequest, declaredOptions, driftBetween, newEffect, presumed } from './request.js';
import {
  approvalStatus,
  isStartable,
  loadAwaited,
  openTries,
  retryIsSafe,
  saveEffect,
  stageIsUnsettled,
  stateOf,
} from './state.js';

interface Circumstances {
  run: RunRecord;
  /** Cancelled, or continued by a run that was. */
  cancelled: boolean;
  frozen: boolean;
  /** The time of a restore that nobody has reviewed yet. */
  restore?: number;
  graph: Graph;
  stage: StageNode;
  attempt: AttemptRecord;
  caller: { principal: string; local: boolean };
}

export type Decision = Omit<Beginning, 'effect'> & { effect: EffectRecord };
type Reason = Decision['reason'];

export function* beginEffect(ledger: Ledger, body: BeginEffect, given: Circumstances): Reading<Decision> {
  const stageRow = yield* load(ledger, 'stage', given.stage.name);
  const ask = yield* askOf(ledger, body, given);
  const before = ledger.get('effect', ask.key);
  yield* loadAwaited([before]);
  const state = stateOf(ledger, before);
  const hold = (reason: Reason, effect = before ?? newEffect(ledger, ask)): Decision => ({
    decision: 'hold',
    reason,
    effect,
  });

  if (before && !isStartable(state)) {
    const sent = openTries(before).findLast(({ payload }) => payload !== undefined)?.payload;
    if (before.contradicted) return hold('contradicted');
    if (sent !== undefined && sent !== ask.request.payload_digest) return hold('payload_changed');
    if (state === 'delivered') return { decision: 'skip', reason: 'delivered', effect: before };
    // Only the manifest can make a try idempotent after the fact.
    ask.options = { ...before.options, ...declaredOptions(given.stage.spec) };
    const safe =
      retryIsSafe(ledger, { ...before, options: ask.options }) && before.request.target === ask.request.target;
    // The provider would take a new chain's delivery of a fresh stage for a repeat of the old chain's, and drop it.
    const { fresh, effect: declared } = given.stage.spec;
    const renewed = fresh && declared?.key === undefined && before.basis?.chain !== ask.basis?.chain;
    if (!safe || renewed) return hold(state as Reason);
  }
  const barrier = barrierTo(ledger, given);
  if (barrier) return hold(barrier);
  if (isStartable(state) && stageIsUnsettled(stageRow, given.attempt.id)) return hold('stage_unsettled');

  let effect = asked(ledger, before, ask);
  // This stops an idempotent retry too: the lost history may have settled that try, and sent another payload.
  if (given.restore !== undefined && effect.restore !== given.restore) {
    return hold('outcome_ambiguous', yield* saveEffect(ledger, presumed(ledger, effect, 'restore', given.restore)));
  }
  const { principal, local } = given.caller;
  if (effect.approval?.status === 'approved' && effect.approval.by === principal && !local) {
    effect = { ...effect, approval: { status: 'needed', requester: principal } };
  }
  const approval = approvalStatus(ledger, effect);
  if (approval !== undefined && approval !== 'approved') {
    const drifted = effect.approval?.was && driftBetween(effect.approval.was, effect.request).length > 0;
    const why =
      approval !== 'needed' || ask.options.approval ? undefined : drifted ? 'payload_changed' : 'inputs_rebuilt';
    return hold(why ?? `approval_${approval}`, sameJson(effect, before) ? effect : yield* saveEffect(ledger, effect));
  }

  const attempt = {
    startedAt: ledger.now,
    attempt: given.attempt.id,
    principal,
    payload: effect.request.payload_digest,
    basis: effect.basis,
  };
  return {
    decision: 'proceed',
    reason: state === 'not_started' ? 'first_try' : state === 'not_delivered' ? 'not_delivered' : 'idempotent_retry',
    effect: yield* saveEffect(ledger, { ...effect, tries: [...effect.tries, attempt] }),
  };
}

function barrierTo(ledger: Ledger, { run, cancelled, frozen, attempt }: Circumstances): Reason | undefined {
  if (cancelled) return 'run_cancelled';
  if (!isLive(attempt, ledger.now)) return 'lease_lost';
  if (run.status === 'committed' || run.status === 'superseded') return 'run_closed';
  return frozen ? 'frozen' : undefined;
}

/** Settles the key and options, and loads the effect's row. */
function* askOf(
  ledger: Ledger,
  body: BeginEffect,
  { run, graph, stage, attempt, caller }: Circumstances,
): Reading<Ask> {
  const { key: givenKey, attempt: _attempt, payload, summary, command, ...requested } = body;
  if (attempt.basis) yield* loadDeclared(ledger, [stage]);
  const declared = attempt.basis && declaredEffect(ledger, stage, attempt.basis);
  const key = givenKey ?? declared?.key;
  if (key === undefined) {
    throw new Problem(
      'invalid_request',
      `The stage ${quote(stage.name)} declares no effect, so the request needs a "key".`,
    );
  }
  const owner = ownerOf(graph, key);
  if (owner && owner !== stage) {
    throw new Problem(
      'effect_conflict',
      `The key ${quote(key)} is that of the stage ${quote(owner.name)}, and only its attempts may begin it.`,
    );
  }
  const before = yield* load(ledger, 'effect', key);
  const manifest = declaredOptions(stage.spec);
  // A key of the worker's own stands for the declared effect, unless it is of another kind.
  const basis = owner || requested.kind === manifest?.kind ? attempt.basis : undefined;
  const options: EffectOptions = {
    ...requested,
    // Leaving `approval` out of a later request does not shed it, and only the manifest can call its effect idempotent.
    ...(before?.options.approval && { approval: true }),
    ...(basis && { idempotent: undefined }),
    ...manifest,
    ...(!basis && { kind: requested.kind }),
  };
  const bound = {
    summary,
    target: options.target,
    command: manifest ? (stage.spec.run ?? command) : command,
    work: basis?.work,
  };
  const request = bindRequest(payload, bound, options.approval === true);
  const numbered =
    basis && stage.spec.effect?.key === undefined && (key === declared?.key || key === upcomingKey(ledger, stage));
  // A snapshot sees further upstream than an attempt can, so its call for an approval stands.
  const flagged = before?.approval !== undefined && before.tries.length === 0 && before.basis?.inputs === basis?.inputs;
  return {
    key,
    stage: stage.name,
    run,
    options,
    request,
    basis,
    requester: caller.principal,
    exceptional: numbered && (declared?.rebuilt || (flagged && !before.options.approval)),
    followsInputs: numbered && request.payload_digest === digestOf(payloadOf(basis)),
  };
}
