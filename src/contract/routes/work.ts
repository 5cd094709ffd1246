import { Type } from '@sinclair/typebox';
import {
  APPROVAL_MAX_SECONDS,
  EXTRACTION_MAX_TRIES,
  LEASE_MAX_SECONDS,
  RAW_TEXT_MAX_CHARS,
} from '../../core/limits.js';
import { Attempt, AttemptOutcome } from '../attempts.js';
import {
  AsOf,
  Choice,
  Exact,
  Flag,
  Json,
  List,
  Name,
  Open,
  Optional,
  Page,
  Paging,
  Reason,
  Sha256,
  Str,
  Text,
  Time,
} from '../common.js';
import { BeginEffect, Beginning, Effect, EvidenceOutcome, EvidenceSource, Progress } from '../effects.js';
import { FileEntry, Persisted } from '../evidence.js';
import { Extraction, ExtractionHead } from '../extractions.js';
import { CheckResult } from '../plan.js';
import type { Route } from '../route.js';

const Files = List(FileEntry, { description: "The stage's inputs and outputs. What is left out is absent." });
const Listing = Exact({
  open: Optional(Flag("True lists the unfinished ones of the whole pipeline, instead of all of the run's chain.")),
  ...Paging,
});
const Session = Optional(Text('An agent session.'));

export const workRoutes = {
  startAttempt: {
    method: 'POST',
    path: '/v1/runs/{run}/attempts',
    role: 'pipeline',
    summary: "Take a stage's lease",
    body: Exact({
      stage: Name(),
      worker: Text('Whatever will later let someone prove that this worker stopped.'),
      files: Files,
      lease_seconds: Optional(Type.Number({ minimum: 1, maximum: LEASE_MAX_SECONDS })),
      as_of: Optional(
        Type.Integer({
          minimum: 0,
          description:
            "The plan's `position`. This is refused if the stage has been worked on, or its files ruled on, since.",
        }),
      ),
    }),
    reply: Attempt,
    statuses: [201],
    problems: [
      'invalid_listing',
      'lease_held',
      'frozen',
      'unsettled',
      'snapshot_stale',
      'run_committed',
      'run_superseded',
      'run_cancelled',
      'state_corrupt',
    ],
  },
  heartbeat: {
    method: 'POST',
    path: '/v1/runs/{run}/attempts/{attempt}/heartbeat',
    role: 'pipeline',
    summary: 'Extend a lease',
    body: Exact({ session: Session, cursor: Optional(Json('Handed to whoever takes the stage over.')) }),
    reply: Open({ expires_at: Time(), cancel_requested: Flag() }),
    problems: ['lease_superseded'],
  },
  finishAttempt: {
    method: 'POST',
    path: '/v1/runs/{run}/attempts/{attempt}/finish',
    role: 'pipeline',
    summary: 'End an attempt. Success writes receipts for the outputs that pass their checks',
    body: Exact({ outcome: AttemptOutcome, files: Files, detail: Optional(Text()), session: Session }),
    reply: Open({
      ...Attempt.properties,
      receipted: List(Str()),
      refused: List(Open({ path: Str(), reason: Str(), checks: Optional(List(CheckResult)) })),
      inputs_changed: List(Str(), { description: 'If there are any, nothing was receipted.' }),
    }),
    problems: ['invalid_listing', 'lease_superseded', 'attempt_ended'],
  },
  stopAttempt: {
    method: 'POST',
    path: '/v1/runs/{run}/attempts/{attempt}/stopped',
    role: 'pipeline',
    summary: 'Record proof that a worker is gone, which ends its lease',
    body: Exact({ proof: Text() }),
    reply: Attempt,
  },
  listAttempts: {
    method: 'GET',
    path: '/v1/runs/{run}/attempts',
    role: 'reader',
    summary: 'List attempts, newest first',
    query: Listing,
    reply: Page(Attempt),
  },
  getAttempt: {
    method: 'GET',
    path: '/v1/runs/{run}/attempts/{attempt}',
    role: 'reader',
    summary: 'Read an attempt',
    reply: Attempt,
  },
  beginEffect: {
    method: 'POST',
    path: '/v1/runs/{run}/effects',
    role: 'pipeline',
    summary: 'Record the intent to perform an effect, and learn whether to proceed',
    body: BeginEffect,
    reply: Beginning,
    problems: ['effect_conflict', 'state_corrupt'],
  },
  postEvidence: {
    method: 'POST',
    path: '/v1/runs/{run}/effects/{key}/evidence',
    role: 'pipeline',
    summary: "Say what became of a try. The source `operator` needs an operator's token",
    body: Exact({
      try: Optional(Type.Integer({ minimum: 0, description: 'Required for `not_delivered` and `not_found`.' })),
      outcome: EvidenceOutcome,
      source: EvidenceSource,
      proof: Text(),
      result: Optional(Json('Returned to whoever asks for the effect again.')),
      progress: Optional(Progress),
      attempt: Optional(Name("For a worker: its own attempt, which must be the try's.")),
      observed_at: Optional(Time("For a probe: the server's time from before it looked.")),
      as_of: AsOf,
    }),
    reply: Open({ effect: Effect }),
    problems: ['effect_conflict', 'stale_decision'],
  },
  decideEffect: {
    method: 'POST',
    path: '/v1/runs/{run}/effects/{key}/approvals',
    role: 'operator',
    summary: 'Approve or deny the exact request, or re-arm an effect for another try',
    body: Exact({
      payload_digest: Sha256(),
      decision: Choice(['approve', 'deny', 'rearm']),
      reason: Optional(Reason),
      expires_in_seconds: Optional(
        Type.Number({ minimum: 1, maximum: APPROVAL_MAX_SECONDS, description: 'A day by default.' }),
      ),
      as_of: AsOf,
    }),
    reply: Open({ effect: Effect }),
    statuses: [201],
    problems: ['own_request', 'effect_conflict', 'stale_decision'],
  },
  listEffects: {
    method: 'GET',
    path: '/v1/runs/{run}/effects',
    role: 'reader',
    summary: 'List effects, newest first',
    query: Listing,
    reply: Page(Effect),
  },
  getEffect: {
    method: 'GET',
    path: '/v1/runs/{run}/effects/{key}',
    role: 'reader',
    summary: 'Read an effect of the pipeline, with its tries and evidence',
    reply: Effect,
  },
  openExtraction: {
    method: 'POST',
    path: '/v1/runs/{run}/extractions',
    role: 'pipeline',
    summary: "Begin to recover a stage's summary, from a baseline of what its work persisted",
    body: Exact({
      stage: Name(),
      session: Optional(Text("Defaults to the session that the stage's last attempt reported.")),
      schema: Json('JSON Schema, draft 2020-12 or draft-07.'),
      before: List(Persisted),
      max_tries: Optional(Type.Integer({ minimum: 1, maximum: EXTRACTION_MAX_TRIES })),
    }),
    reply: Extraction,
    statuses: [201, 200],
    problems: ['invalid_schema'],
  },
  submitExtraction: {
    method: 'POST',
    path: '/v1/runs/{run}/extractions/{extraction}/results',
    role: 'pipeline',
    summary: "Verify an agent's answer, and that giving it changed nothing",
    body: Exact({ output: Type.String({ maxLength: RAW_TEXT_MAX_CHARS }), after: List(Persisted), session: Session }),
    reply: Extraction,
    problems: ['extraction_closed', 'no_session'],
  },
  settleExtraction: {
    method: 'POST',
    path: '/v1/runs/{run}/extractions/{extraction}/settle',
    role: 'operator',
    summary: 'Accept what persisted, or authorise a restart of the stage',
    body: Exact({ decision: Choice(['accept', 'restart']), reason: Reason, as_of: AsOf }),
    reply: Extraction,
    problems: ['extraction_closed', 'stale_decision'],
  },
  listExtractions: {
    method: 'GET',
    path: '/v1/runs/{run}/extractions',
    role: 'reader',
    summary: 'List extractions, newest first',
    query: Listing,
    reply: Page(ExtractionHead),
  },
  getExtraction: {
    method: 'GET',
    path: '/v1/runs/{run}/extractions/{extraction}',
    role: 'reader',
    summary: 'Read an extraction, with the raw text of each try',
    reply: Extraction,
  },
} as const satisfies Record<string, Route>;
