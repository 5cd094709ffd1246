// Starting and finishing an attempt. Each end is a look at its stage.
import type { AttemptOutcome } from '../contract/attempts.js';
import { allPassed, firstFailure, runChecks } from './checks.js';
import type { WorkKey } from './digest.js';
import { basisOf } from './effects/declared.js';
import type { Artifact, StageNode } from './graph.js';
import type { Offer } from './intake.js';
import { isLive, mayBeWorking, NEW_STAGE, unfinishedAttempt, unfinishedId } from './leases.js';
import { each, isoTime, type Ledger, load, named, type Reading, want } from './ledger.js';
import { ERRORS_MAX } from './limits.js';
import type { Listing } from './listing.js';
import { type Found, Look, type StageLook } from './look.js';
import { Problem, quote } from './problem.js';
import { withNews, withReceipt } from './receipts.js';
import type { AttemptRecord, PathRecord, Shortfall, Sighting, StageRecord } from './records.js';
import { recordSightings } from './sighting.js';
import { isComplete, keepWork, tallyKey } from './work.js';

export interface Claim {
  id: string;
  run: { id: string; chain: string };
  stage: StageNode;
  worker: string;
  principal: string;
  leaseMs: number;
  listing: Listing;
  asOf?: number;
  /** No fence may be lower, because a restore may have forgotten some. */
  leastFence: number;
}

function* lookAt(ledger: Ledger, stage: StageNode, listing: Listing, chain: string): Reading<[Look, StageLook]> {
  const look = yield* Look.at(ledger, [stage], { listing, chain });
  return [look, look.stages.get(stage) as StageLook];
}

/** Returns the new attempt, and the one whose stage it took over. */
export function* startAttempt(ledger: Ledger, claim: Claim): Reading<[AttemptRecord, AttemptRecord | undefined]> {
  const { id, run, stage, worker, principal, leaseMs } = claim;
  const name = quote(stage.name);
  const row = (yield* load(ledger, 'stage', stage.name)) ?? NEW_STAGE;
  yield want('attempt', unfinishedId(row));
  const previous = unfinishedAttempt(ledger, row);
  if (previous && isLive(previous, ledger.now)) {
    throw new Problem(
      'lease_held',
      `The attempt ${previous.id} holds the stage ${name} until ${isoTime(previous.expiresAt)}.`,
    );
  }
  if (row.extraction !== undefined) {
    throw new Problem('unsettled', `The work of ${name} is done, and its extraction ${row.extraction} is unsettled.`, {
      hint: 'Finish the extraction, or have an operator authorise a restart.',
    });
  }

  const [, seen] = yield* lookAt(ledger, stage, claim.listing, run.chain);
  if (claim.asOf !== undefined) assertPlanStands(ledger, stage, row, claim.asOf);
  const work = keepWork(ledger, seen.work);
  const overtaken = previous && mayBeWorking(previous) ? previous : undefined;
  yield* recordSightings(ledger, seen, { writer: overtaken?.id, byAttempt: true });
  yield* each(stage.outputs.entries(), ([index, { key }]) => {
    const record = ledger.get('path', key);
    // A file that is already there, and could not be identified, may be the very one that is found later.
    const { file, bytes } = seen.outputs[index] as Found;
    const during = { work: (file && !bytes && record?.seen?.under) || work, attempt: id };
    ledger.put('path', key, withNews(ledger, { ...record, seen: { ...record?.seen, under: work, during } }));
  });

  const resumed = previous && isResumable(ledger, previous, stage, row, work) ? previous : undefined;
  const attempt: AttemptRecord = {
    id,
    run: run.id,
    chain: run.chain,
    rank: ledger.next,
    stage: stage.name,
    worker,
    principal,
    fence: Math.max(row.fence + 1, claim.leastFence),
    work,
    basis: stage.spec.effect && basisOf(ledger, stage, seen.work, run.chain),
    leaseMs,
    startedAt: ledger.now,
    expiresAt: ledger.now + leaseMs,
    cursor: resumed?.cursor,
    session: resumed?.session,
  };
  const tally = yield* load(ledger, 'tally', tallyKey(stage.name, work));
  ledger.put('tally', tallyKey(stage.name, work), { ...tally, tries: (tally?.tries ?? 0) + 1 });
  if (overtaken) ledger.put('attempt', overtaken.id, { ...overtaken, superseded: true });
  ledger.put('attempt', id, attempt);
  ledger.put('stage', stage.name, {
    ...row,
    fence: attempt.fence,
    attempt: id,
    clean: undefined,
    worked: ledger.next,
    news: ledger.next,
  });
  return [attempt, overtaken];
}

const ruledAfter = (ledger: Ledger, paths: readonly { key: string }[], position: number) =>
  paths.find(({ key }) => (ledger.get('path', key)?.ruled ?? 0) > position)?.key;

function assertPlanStands(ledger: Ledger, stage: StageNode, row: StageRecord, asOf: number): void {
  const stale = (news: string) => new Problem('snapshot_stale', `${news} since position ${asOf}.`);
  if ((row.worked ?? 0) > asOf) throw stale(`The stage ${quote(stage.name)} has been worked on`);
  const ruled = ruledAfter(ledger, stage.inputs, asOf) ?? ruledAfter(ledger, stage.outputs, asOf);
  if (ruled !== undefined) throw stale(`An operator has ruled on ${quote(ruled)}`);
}

/** A cursor would skip work if it is into other inputs, at the end of work that fell short, or older than a ruling. */
function isResumable(ledger: Ledger, previous: AttemptRecord, stage: StageNode, row: StageRecord, work: WorkKey) {
  const ruled = (row.redo && (row.news ?? 0) > previous.rank) || ruledAfter(ledger, stage.outputs, previous.rank);
  return previous.work === work && previous.finished?.outcome !== 'succeeded' && !ruled;
}

export function* assertNewest(ledger: Ledger, attempt: AttemptRecord): Reading<void> {
  yield want('stage', [attempt.stage]);
  const newest = named(ledger, 'stage', attempt.stage).attempt;
  if (newest === attempt.id) return;
  throw new Problem('lease_superseded', `The attempt ${newest} has taken over the stage ${quote(attempt.stage)}.`, {
    hint: "Stop working. Report what became of any effect through that effect's evidence: it is still kept.",
  });
}

/** The offers, with each receipt that names an attempt whose stage has since been taken over made invalid. */
export function* fenced(ledger: Ledger, offers: Offer[]): Reading<Offer[]> {
  const attemptOf = (offer: Offer) => (offer.kind === 'production' ? offer.attempt : undefined);
  const ids = new Set(offers.flatMap((offer) => attemptOf(offer) ?? []));
  yield want('attempt', ids);
  const attempts = [...ids].flatMap((id) => ledger.get('attempt', id) ?? []);
  yield want(
    'stage',
    attempts.map(({ stage }) => stage),
  );
  const overtaken = new Set<string | undefined>(
    attempts.filter(({ id, stage }) => named(ledger, 'stage', stage).attempt !== id).map(({ id }) => id),
  );
  // It names no path, since a refused receipt says nothing against the record that stands.
  const refused: Offer = {
    kind: 'invalid',
    reason: 'A newer attempt has taken over the stage of the one that it names.',
  };
  return offers.map((offer) => (overtaken.has(attemptOf(offer)) ? refused : offer));
}

export interface Ending {
  outcome: AttemptOutcome;
  detail?: string;
  session?: string;
  listing: Listing;
}

export interface Finished extends Shortfall {
  attempt: AttemptRecord;
  receipted: string[];
}

export function* finishAttempt(
  ledger: Ledger,
  stage: StageNode,
  attempt: AttemptRecord,
  ending: Ending,
): Reading<Finished> {
  const { outcome, detail } = ending;
  const [look, seen] = yield* lookAt(ledger, stage, ending.listing, attempt.chain);
  yield want('work', [attempt.work]);
  const started = new Map(named(ledger, 'work', attempt.work).inputs);
  const changed = seen.work.inputs.filter(([path, bytes]) => started.get(path) !== bytes).map(([path]) => path);
  const sound = outcome === 'succeeded' && changed.length === 0;

  const during: Sighting['during'] = { work: attempt.work, attempt: attempt.id, ended: sound ? 'succeeded' : 'failed' };
  yield* each(stage.outputs, ({ key }) =>
    ledger.put('path', key, withNews(ledger, ended(ledger.get('path', key), during))),
  );
  yield* recordSightings(ledger, seen, { byAttempt: true });

  const finished: Finished = { attempt, receipted: [], refused: [], inputs_changed: changed };
  const barred = changed.length > 0 ? 'input_changed' : isComplete(seen.work) ? undefined : 'input_missing';
  yield* each(outcome === 'succeeded' ? stage.outputs.entries() : [], ([index, artifact]) => {
    const refusal = barred ? { reason: barred } : receipt(look, seen, artifact, seen.outputs[index] as Found);
    if (refusal) finished.refused.push({ path: artifact.output.path, ...refusal });
    else finished.receipted.push(artifact.output.path);
  });

  const clean = sound && finished.refused.length === 0;
  const shortfall =
    outcome === 'succeeded' && !clean
      ? { refused: finished.refused.slice(0, ERRORS_MAX), inputs_changed: changed.slice(0, ERRORS_MAX) }
      : undefined;
  finished.attempt = {
    ...attempt,
    session: ending.session ?? attempt.session,
    finished: { at: ledger.now, outcome, detail, shortfall },
  };
  ledger.put('attempt', attempt.id, finished.attempt);
  const row = named(ledger, 'stage', stage.name);
  ledger.put('stage', stage.name, {
    ...row,
    clean: clean || undefined,
    redo: clean ? undefined : row.redo,
    worked: ledger.next,
    news: ledger.next,
  });
  if (clean) {
    const tally = yield* load(ledger, 'tally', tallyKey(stage.name, attempt.work));
    ledger.put('tally', tallyKey(stage.name, attempt.work), { tries: tally?.tries ?? 1, succeeded: true });
  }
  return finished;
}

/** The row with the attempt's ending on whatever it wrote, seen already or not. */
function ended(record: PathRecord | undefined, during: NonNullable<Sighting['during']>): PathRecord {
  const found = record?.seen?.found;
  const own =
    found && found.origin.attempt === during.attempt
      ? { ...found, origin: { ...found.origin, ended: during.ended } }
      : found;
  return { ...record, seen: { under: during.work, during, first: record?.seen?.first, found: own } };
}

/** Writes an output's receipt, or says why not. */
function receipt(
  look: Look,
  { work }: StageLook,
  { key, output }: Artifact,
  found: Found,
): Omit<Finished['refused'][number], 'path'> | undefined {
  const { ledger } = look;
  const record = named(ledger, 'path', key);
  const { bytes } = found;
  if (!bytes)
    return {
      reason: found.state === 'absent' ? 'missing' : found.state === 'unreadable' ? 'unreadable' : 'digest_needed',
    };
  if (record.revoked?.some(({ sha256 }) => sha256 === bytes.sha256)) return { reason: 'revoked' };
  const subject = look.measure(key, found);
  const checks = runChecks(output.checks ?? [], subject, look.measureInput);
  if (!allPassed(checks)) return { reason: firstFailure(checks) ?? 'measurement_needed', checks };
  const receipted = withReceipt(ledger, key, record, { ...bytes, measured: subject.measured, work: work.key });
  ledger.put('path', key, { ...receipted, redo: undefined });
  return undefined;
}
