// The production table: what to do about one artifact. The first rule that matches wins.
import assert from 'node:assert/strict';
import type { Change, PlannedArtifact, Production, ProductionEvidence } from '../../contract/plan.js';
import { allPassed, firstFailure, provesWhole, runChecks } from '../checks.js';
import type { WorkKey } from '../digest.js';
import type { Artifact, Graph } from '../graph.js';
import type { Found, Look } from '../look.js';
import { misstates, names, receiptFor, receiptUnder } from '../receipts.js';
import type { Bytes, Origin, PathRecord, ReceiptRecord } from '../records.js';
import type { Work } from '../work.js';
import { leftoverAdvice, PRODUCTION_ADVICE } from './advice.js';

/** What all the outputs of one stage have in common. */
export interface StageFacts {
  look: Look;
  policy: Graph['manifest']['policy'];
  work: Work;
  liveAttempt?: string;
  tries: number;
  /** The first few source inputs in each bad state. */
  unlisted: string[];
  missing: string[];
  undigested: string[];
  /** A source that is missing in that only the remains of a failed attempt are there. */
  leftover?: string;
  /** A stage upstream that has an output that is not kept. */
  pending?: string;
  /** How the work under another key differs from the current. */
  changesSince(work: WorkKey): { recipe: boolean; changed: Change[] };
  /** Whether another key would be the current one, but for inputs that are gone. */
  mayBeCurrent(work: WorkKey): boolean;
}

export interface Judgement {
  production: Production;
  receipt: PlannedArtifact['record']['receipt'];
  /** The receipt under the current work key, when its bytes are no longer at the path. */
  displaced?: ReceiptRecord;
  /** Where it is kept as the work of a run that this ledger never saw: the position at which that came to light. */
  earlier?: number;
}

type Verdict = readonly [Production['action'], Production['reason']];

export function judgeProduction(artifact: Artifact, found: Found, facts: StageFacts): Judgement {
  const { ledger } = facts.look;
  const { file, bytes } = found;
  const record = ledger.get('path', artifact.key) ?? {};
  const current = receiptUnder(ledger, artifact.key, facts.work.key, bytes);
  const matches = names(current, bytes);
  const own = matches ? current : bytes && receiptFor(ledger, artifact.key, bytes);
  const subject = facts.look.measure(artifact.key, found, own);
  const checks = artifact.output.checks ?? [];
  const results = bytes ? runChecks(checks, subject, facts.look.measureInput) : [];
  const seen = record.seen?.found;
  const origin = seen?.sha256 === bytes?.sha256 ? seen?.origin : undefined;

  const evidence: ProductionEvidence = {
    sha256: bytes?.sha256,
    size: subject.size,
    generation: file?.generation,
    digests: file?.digests,
    measured: subject.measured,
    recorded_sha256: matches ? undefined : (current ?? record.receipt)?.sha256,
    checks: results.length > 0 ? results : undefined,
    tries: facts.tries || undefined,
  };
  const cite = (more: ProductionEvidence, verdict: Verdict): Verdict => {
    Object.assign(evidence, more);
    return verdict;
  };

  const decide = (): Verdict => {
    if (facts.liveAttempt) return cite({ attempt: facts.liveAttempt }, ['wait', 'in_progress']);
    if (found.state === 'unlisted') return ['inspect', 'look_needed'];
    if (facts.unlisted.length > 0) return cite({ inputs: facts.unlisted }, ['inspect', 'look_needed']);
    if (facts.missing.length > 0) return cite({ inputs: facts.missing }, ['hold', 'input_missing']);
    if (found.state === 'absent') return ['produce', 'missing'];
    if (found.state === 'unreadable') return cite({ error: found.file.error }, ['hold', 'unreadable']);
    if (!bytes) return ['inspect', 'digest_needed'];
    if (facts.undigested.length > 0) return cite({ inputs: facts.undigested }, ['inspect', 'digest_needed']);
    const revoked = record.revoked?.find(({ sha256 }) => sha256 === bytes.sha256);
    if (revoked) return cite({ ruling: revoked.reason }, ['produce', 'revoked']);
    if (record.redo !== undefined) return cite({ ruling: record.redo }, ['produce', 'redo']);
    if (facts.pending !== undefined) return cite({ upstream: facts.pending }, ['wait', 'upstream_pending']);
    const failure = firstFailure(results);
    if (failure) return ['produce', failure];
    const madeUnder = own?.work ?? origin?.work;
    assert(madeUnder, 'a look gives all unreceipted bytes an origin');
    if (madeUnder !== facts.work.key) {
      const { recipe, changed } = facts.changesSince(madeUnder);
      return cite({ changed }, ['produce', recipe ? 'recipe_changed' : 'input_changed']);
    }
    if (!allPassed(results)) return ['inspect', 'measurement_needed'];
    if (matches) return ['keep', 'receipt_match'];
    return decideUnreceipted(origin ?? { work: madeUnder });
  };

  const decideUnreceipted = ({ attempt, ended, presumed, doubted }: Origin): Verdict => {
    if (ended === 'failed') return cite({ attempt }, ['produce', 'attempt_failed']);
    if (attempt && !ended) {
      return cite(
        { attempt },
        provesWhole(checks, subject, true) ? ['keep', 'checks_passed'] : ['produce', 'interrupted'],
      );
    }
    // An attempt that succeeded is no outside change, though it left too little measured for a receipt.
    if (
      current &&
      !ended &&
      facts.policy?.changed !== 'check' &&
      allPassed(runChecks(checks, current, facts.look.measureInput))
    ) {
      return ['hold', 'changed_outside'];
    }
    if (presumed !== undefined) evidence.presumed = true;
    if (presumed !== undefined && (artifact.stage.spec.fresh || doubted)) return ['hold', 'origin_unknown'];
    if (provesWhole(checks, subject, false) && facts.policy?.unreceipted !== 'hold') return ['keep', 'checks_passed'];
    return ['hold', 'unverified'];
  };

  const [action, reason] = decide();
  const [next, unknown] = PRODUCTION_ADVICE[reason];
  // Losing its inputs as well must not hide a file's loss.
  const owed = current ?? (record.receipt && facts.mayBeCurrent(record.receipt.work) ? record.receipt : undefined);
  const unwanted = record.redo !== undefined || record.revoked?.some(({ sha256 }) => sha256 === owed?.sha256);
  const replaced = owed?.sha256 !== bytes?.sha256 && firstFailure(results);
  const gone = found.state === 'absent' || found.state === 'unreadable' || replaced;
  return {
    production: {
      action,
      reason,
      evidence,
      unknown: explain(reason, evidence, unknown),
      next: leftoverAdvice(reason, facts.leftover) ?? next,
    },
    receipt: matches ? 'valid' : receiptState(record, bytes),
    displaced: gone && !unwanted && !facts.liveAttempt ? owed : undefined,
    earlier: action === 'keep' ? (matches ? current?.earlier : origin?.presumed) : undefined,
  };
}

const PRESUMED = ['Which inputs it was made from: the present ones are presumed.'];
const UNENDED = ['Whether its last line is whole: the file does not end in a line break.'];

function explain(reason: Production['reason'], evidence: ProductionEvidence, usual: string[]): string[] {
  if (reason === 'checks_passed' && evidence.presumed) return PRESUMED;
  const unproven = reason === 'unverified' || reason === 'interrupted';
  return unproven && evidence.measured?.ends_in_newline === false ? UNENDED : usual;
}

function receiptState({ receipt, hint, invalid }: PathRecord, bytes?: Bytes): Judgement['receipt'] {
  const known = receipt ?? hint;
  if (invalid !== undefined || (known && misstates(known, bytes))) return 'invalid';
  return receipt || (hint && !names(hint, bytes)) ? 'outdated' : 'absent';
}
