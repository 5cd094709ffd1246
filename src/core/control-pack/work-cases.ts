// Attempts, extractions and held or unfinished stages, as cases in the control pack.
import type { PlannedStage } from '../../contract/plan.js';
import { extractionHead, isSettled, takesAnswers } from '../extraction/state.js';
import { attemptStatus, mayBeWorking } from '../leases.js';
import { quote } from '../problem.js';
import type { AttemptRecord, ExtractionRecord } from '../records.js';
import type { Case } from './case.js';

/** Files are set aside before they are redone, so work on them alone can always be undone and repeated. */
const HARMLESS = { containment: 'contained', reversibility: 'reversible', duplicate_risk: 'none' } as const;

export function wentWrong(attempt: AttemptRecord, now: number): boolean {
  return (
    attempt.finished?.shortfall !== undefined || ['expired', 'stopped', 'failed'].includes(attemptStatus(attempt, now))
  );
}

export function attemptCase(attempt: AttemptRecord, now: number, done: boolean): Case {
  const name = quote(attempt.stage);
  const outcome = attempt.finished?.shortfall ? 'failed' : attemptStatus(attempt, now);
  const how = attempt.finished?.shortfall
    ? 'ended with outputs that could not be receipted'
    : outcome === 'failed'
      ? 'failed'
      : outcome === 'stopped'
        ? 'stopped before it finished'
        : 'lost its lease before it finished';
  const contained = !mayBeWorking(attempt);
  return {
    failed: {
      stage: attempt.stage,
      outcome,
      detail: `An attempt at ${name} ${how}.`,
      ...HARMLESS,
      containment: contained ? 'contained' : 'not_contained',
      strategy: 'resume',
      authority: 'pipeline',
      resolved: done,
    },
    steps: [
      [
        'contain',
        `Make sure that the worker of ${name} has stopped.`,
        'pipeline',
        'Its attempt has finished or is proven stopped.',
        contained,
      ],
      [
        'act',
        `Resume ${name}, which redoes only what is not proven whole.`,
        'pipeline',
        'A later attempt has succeeded, or the latest plan skips the stage.',
        done,
      ],
    ],
  };
}

export function extractionCase(extraction: ExtractionRecord): Case | undefined {
  const { id, stage, status } = extraction;
  if (status === 'verified' && extraction.tries.length <= 1) return undefined;
  const resolved = isSettled(extraction);
  const unaided = takesAnswers(extraction) || status === 'verified';
  const authority = unaided ? 'pipeline' : 'operator';
  return {
    failed: {
      stage,
      extraction: id,
      outcome: status,
      detail: `The work of ${quote(stage)} is done, and the extraction of its summary is ${status}.`,
      containment: 'contained',
      reversibility: unaided ? 'reversible' : 'irreversible',
      duplicate_risk: resolved ? 'none' : unaided ? 'low' : 'high',
      strategy: unaided ? 'resume' : 'escalate',
      authority,
      resolved,
    },
    steps: [
      [
        'act',
        resolved ? `Recover the summary of ${quote(stage)}.` : extractionHead(extraction, 0).next,
        authority,
        'The extraction is verified or settled.',
        resolved,
      ],
    ],
  };
}

/** A stage that the latest plan holds, or whose receipted outputs are gone. */
export function plannedCase({ name, action, reason, next }: PlannedStage, lost: boolean): Case {
  const held = action === 'hold';
  const authority = held ? 'operator' : 'pipeline';
  return {
    failed: {
      stage: name,
      outcome: held ? reason : 'data_loss',
      detail: `The stage ${quote(name)} ${[held && `is held (${reason.replaceAll('_', ' ')})`, lost && 'has lost receipted bytes'].filter(Boolean).join(' and ')}.`,
      ...HARMLESS,
      strategy: held ? 'escalate' : 'resume',
      authority,
      resolved: false,
    },
    steps: [['act', `${quote(name)}: ${next}`, authority, 'The latest plan skips the stage.', false]],
  };
}
