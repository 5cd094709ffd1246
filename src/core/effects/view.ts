import type { Approval, Effect, EffectRequest, EffectState } from '../../contract/effects.js';
import { isoTime, type Ledger } from '../ledger.js';
import type { BoundRequest, EffectRecord } from '../records.js';
import { driftBetween } from './request.js';
import {
  approvalStatus,
  isIdempotentNow,
  isStartable,
  isUnsettled,
  providerKey,
  retryIsSafe,
  stateOf,
} from './state.js';

const NEXT: Record<EffectState, string> = {
  not_started: 'It may begin.',
  not_delivered: 'It may be tried again.',
  in_flight: 'Wait for its worker to report.',
  outcome_ambiguous: 'Find out from the provider whether it happened, and resolve it as delivered or not delivered.',
  partial_side_effect: 'Complete it and resolve it as delivered, or compensate it.',
  compensated: 'An operator must re-arm it before it is tried again.',
  delivered: 'Nothing to do.',
};

export function nextStep(ledger: Ledger, effect: EffectRecord): string {
  const state = stateOf(ledger, effect);
  if (effect.contradicted) return 'Its evidence disagrees. An operator must say what happened.';
  if (isStartable(state) && (approvalStatus(ledger, effect) ?? 'approved') !== 'approved') {
    return 'An operator must approve this exact request.';
  }
  return retryIsSafe(ledger, effect) ? 'It may be sent again under the same provider key.' : NEXT[state];
}

const requestView = ({ payload_digest, summary, target, command }: BoundRequest): EffectRequest => ({
  payload_digest,
  summary,
  target,
  command,
});

function approvalView(ledger: Ledger, effect: EffectRecord): Approval | undefined {
  const status = approvalStatus(ledger, effect);
  if (!status || !effect.approval) return undefined;
  const { requester, by, expiresAt, was } = effect.approval;
  return {
    status,
    request: requestView(effect.request),
    requested_by: requester,
    decided_by: by,
    expires_at: expiresAt === undefined ? undefined : isoTime(expiresAt),
    drift: was && { changed: driftBetween(was, effect.request), was: requestView(was) },
  };
}

function doubtedTry({ tries, closed = 0 }: EffectRecord): number {
  const contradicted = tries.findIndex((each) => each.contradicted) + 1;
  const unsettled = tries.findLastIndex(({ outcome }) => outcome !== 'not_delivered') + 1;
  return contradicted || (unsettled > closed ? unsettled : tries.length);
}

/** The attempt that it awaits, if any, must be loaded. */
export function effectView(ledger: Ledger, pipeline: string, effect: EffectRecord): Effect {
  const state = stateOf(ledger, effect);
  return {
    key: effect.key,
    stage: effect.stage,
    run: effect.run,
    state,
    try: effect.tries.length,
    doubted_try: doubtedTry(effect),
    payload_digest: effect.request.payload_digest,
    summary: effect.request.summary,
    command: effect.request.command,
    provider_key: providerKey(pipeline, effect),
    result: effect.result,
    progress: effect.progress,
    unsettled: isUnsettled(state),
    contradicted: effect.contradicted === true,
    retry_safe: (state === 'outcome_ambiguous' || state === 'delivered') && isIdempotentNow(ledger, effect),
    presumed: effect.presumed,
    approval_state: approvalView(ledger, effect),
    tries: effect.tries.map(({ attempt, startedAt, outcome }, index) => ({
      try: index + 1,
      attempt,
      started_at: isoTime(startedAt),
      outcome,
    })),
    evidence: effect.evidence,
    next: nextStep(ledger, effect),
    position: ledger.next - 1,
    server_time: isoTime(ledger.now),
    ...effect.options,
  };
}
