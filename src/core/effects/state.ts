// An effect's state is never stored. It follows from its tries, and from whether their attempts are still live.
import type { Approval, EffectState } from '../../contract/effects.js';
import { sha256 } from '../digest.js';
import { isLive, NEW_STAGE } from '../leases.js';
import { type Ledger, named, type Reading, want } from '../ledger.js';
import type { EffectRecord, StageRecord, Try } from '../records.js';

/** The tries since it was last re-armed. */
export const openTries = (effect: EffectRecord): Try[] =>
  effect.closed ? effect.tries.slice(effect.closed) : effect.tries;

/** The state that the record gives by itself. `in_flight` holds only while the latest try's attempt is live. */
export function recordedState(effect: EffectRecord): EffectState {
  if (effect.contradicted) return 'outcome_ambiguous';
  if (effect.compensated) return 'compensated';
  const tries = openTries(effect);
  const last = tries.at(-1);
  if (!last) return 'not_started';
  if (tries.some(({ outcome }) => outcome === 'delivered')) return 'delivered';
  if (tries.some(({ outcome }) => outcome === 'partial')) return 'partial_side_effect';
  if (!last.outcome) return 'in_flight';
  return tries.every(({ outcome }) => outcome === 'not_delivered') ? 'not_delivered' : 'outcome_ambiguous';
}

/** The attempt from which an outcome is awaited. */
const awaited = (effect: EffectRecord | undefined): string | undefined =>
  effect && recordedState(effect) === 'in_flight' ? effect.tries.at(-1)?.attempt : undefined;

/** Loads the attempts that `stateOf` reads for these effects. */
export function* loadAwaited(effects: readonly (EffectRecord | undefined)[]): Reading<void> {
  const attempts = effects.map(awaited).filter((attempt) => attempt !== undefined);
  if (attempts.length > 0) yield want('attempt', attempts);
}

export function stateOf(ledger: Ledger, effect: EffectRecord | undefined): EffectState {
  if (!effect) return 'not_started';
  const attempt = awaited(effect);
  if (attempt === undefined) return recordedState(effect);
  return isLive(named(ledger, 'attempt', attempt), ledger.now) ? 'in_flight' : 'outcome_ambiguous';
}

export const isUnsettled = (state: EffectState): boolean =>
  state === 'outcome_ambiguous' || state === 'partial_side_effect';
export const isStartable = (state: EffectState): boolean => state === 'not_started' || state === 'not_delivered';

/** Whether its row is listed as open: it is, or may silently become, somebody's concern. */
export function isOpen(effect: EffectRecord): boolean {
  const state = recordedState(effect);
  return isStartable(state) ? effect.approval !== undefined : state !== 'delivered' && state !== 'compensated';
}

export function stageIsUnsettled(stage: StageRecord | undefined, liveAttempt: string | undefined): boolean {
  return Boolean(stage?.unsettled) || Object.keys(stage?.flying ?? {}).some((attempt) => attempt !== liveAttempt);
}

/** Whether sending it again under its provider key would change nothing. */
export function isIdempotentNow(ledger: Ledger, effect: EffectRecord): boolean {
  const { idempotent } = effect.options;
  if (!idempotent || effect.contradicted) return false;
  const tries = openTries(effect);
  const unwitnessed = tries.some(({ attempt, outcome }) => attempt === undefined && outcome !== 'not_delivered');
  // What a restore has forgotten may have gone out with another payload or number, and so under another provider key.
  if (idempotent === true) return !unwitnessed || effect.restore === undefined;
  // If the clock has been set back, the first try is not the one with the earliest time.
  const earliest = tries.reduce((time, { startedAt }) => Math.min(time, startedAt), tries[0]?.startedAt ?? 0);
  // Nobody knows when a presumed try was made, so its window may be long past.
  return !unwitnessed && ledger.latest <= earliest + idempotent.for_seconds * 1000;
}

/** Whether an ambiguous effect may simply be sent again under its provider key. */
export const retryIsSafe = (ledger: Ledger, effect: EffectRecord): boolean =>
  stateOf(ledger, effect) === 'outcome_ambiguous' && isIdempotentNow(ledger, effect);

/** The same for every try, even after a lost ledger; new once the effect is re-armed or its payload replaced. */
export const providerKey = (pipeline: string, effect: EffectRecord): string =>
  sha256(JSON.stringify([pipeline, effect.key, effect.request.payload_digest, effect.closed ?? 0])).slice(0, 32);

export function approvalStatus(ledger: Ledger, { approval }: EffectRecord): Approval['status'] | undefined {
  return approval?.status === 'approved' && (approval.expiresAt ?? 0) <= ledger.latest ? 'expired' : approval?.status;
}

function count(stage: StageRecord, effect: EffectRecord, step: 1 | -1): StageRecord {
  const attempt = awaited(effect);
  if (attempt !== undefined) {
    const flying = { ...stage.flying };
    flying[attempt] = (flying[attempt] ?? 0) + step;
    if (flying[attempt] <= 0) delete flying[attempt];
    return { ...stage, flying };
  }
  return isUnsettled(recordedState(effect)) ? { ...stage, unsettled: (stage.unsettled ?? 0) + step } : stage;
}

/** Stores an effect, and keeps in step the counts by which its stage knows of it without reading it. */
export function* saveEffect(ledger: Ledger, changed: EffectRecord): Reading<EffectRecord> {
  const before = ledger.get('effect', changed.key);
  yield want('stage', before ? [before.stage, changed.stage] : [changed.stage]);
  const stageOf = (name: string) => ledger.get('stage', name) ?? NEW_STAGE;
  if (before) ledger.put('stage', before.stage, count(stageOf(before.stage), before, -1));

  const effect = { ...changed, news: ledger.next };
  let stage = count(stageOf(effect.stage), effect, 1);
  if (effect.tries !== before?.tries && effect.tries.length > 0)
    stage = { ...stage, effected: ledger.next, news: ledger.next };
  if (effect.basis && !effect.counted && recordedState(effect) === 'delivered') {
    effect.counted = true;
    stage = { ...stage, delivered: { count: (stage.delivered?.count ?? 0) + 1, key: effect.key } };
  }
  ledger.put('stage', effect.stage, stage);
  ledger.put('effect', effect.key, effect);
  return effect;
}
