import { type Static, Type } from '@sinclair/typebox';
import { Choice, Count, Exact, Flag, Json, List, Name, Open, Optional, Sha256, Str, Text, Time } from './common.js';
import { Command, EffectOptions } from './manifest.js';

export const EffectState = Choice([
  'not_started',
  'in_flight',
  'outcome_ambiguous',
  'partial_side_effect',
  'compensated',
  'not_delivered',
  'delivered',
]);
export type EffectState = Static<typeof EffectState>;

export const EvidenceOutcome = Choice(['delivered', 'not_delivered', 'not_found', 'partial', 'unknown', 'compensated']);
export const EvidenceSource = Choice(['worker', 'probe', 'operator']);

export const Progress = Exact(
  {
    done: Type.Number({ minimum: 0 }),
    total: Optional(Type.Number({ minimum: 0 })),
    unit: Optional(Name()),
    parts: Optional(List(Name(), { maxItems: 1000, description: 'The parts that are done, such as `rows 1-400`.' })),
  },
  { description: 'How much of a partial effect happened.' },
);
export type Progress = Static<typeof Progress>;

export const Evidence = Open({
  try: Count(),
  outcome: EvidenceOutcome,
  source: EvidenceSource,
  proof: Str(),
  by: Str(),
  at: Time(),
  counted: Flag('False when it is kept but settles nothing.'),
  note: Optional(Str('Why it did not count, or what it contradicts.')),
});
export type Evidence = Static<typeof Evidence>;

export const EffectRequest = Open(
  {
    payload_digest: Sha256(),
    summary: Optional(Str()),
    target: Optional(Str()),
    command: Optional(Command('What performs the effect.')),
  },
  { description: 'What an approval binds.' },
);
export type EffectRequest = Static<typeof EffectRequest>;

const EffectTry = Open({
  try: Count(),
  attempt: Optional(Name('Left out when the try is only presumed, or was made outside Relict.')),
  started_at: Time(),
  outcome: Optional(Choice(['delivered', 'not_delivered', 'partial', 'unknown'])),
});

export const Approval = Open({
  status: Choice(['needed', 'approved', 'denied', 'expired', 'voided']),
  request: EffectRequest,
  requested_by: Optional(Str()),
  decided_by: Optional(Str()),
  expires_at: Optional(Time()),
  drift: Optional(
    Open({
      changed: List(Str(), { description: 'Such as `payload.cents`, `target` or `command`.' }),
      was: EffectRequest,
    }),
  ),
});
export type Approval = Static<typeof Approval>;

export const Effect = Open(
  {
    key: Str(),
    stage: Name(),
    run: Name('The run that last asked for it.'),
    ...EffectOptions.properties,
    state: EffectState,
    try: Count('The number of its latest try, or 0.'),
    doubted_try: Count('The try that a word should name: a contradicted or unsettled one, else the latest.'),
    payload_digest: Sha256('Of the latest request.'),
    summary: Optional(Str()),
    command: Optional(Command('What performs it, by the latest request.')),
    provider_key: Str("The same for every try. Pass it on as the provider's idempotency key."),
    result: Optional(Json()),
    progress: Optional(Progress),
    unsettled: Flag(),
    contradicted: Flag(),
    retry_safe: Flag('Ambiguous or delivered, but declared idempotent and still within its window.'),
    presumed: Optional(
      Choice(['earlier_run', 'restore'], { description: 'Why it is ambiguous without a recorded try.' }),
    ),
    approval_state: Optional(Approval),
    tries: List(EffectTry),
    evidence: List(Evidence),
    next: Str(),
    position: Count('Send it back as `as_of` with a decision.'),
    server_time: Time('Send it back as `observed_at` with the result of a probe that starts after this reply.'),
  },
  { title: 'Effect' },
);
export type Effect = Static<typeof Effect>;

export const Beginning = Open({
  decision: Choice(['proceed', 'skip', 'hold']),
  reason: Choice([
    'first_try',
    'not_delivered',
    'idempotent_retry',
    'delivered',
    'in_flight',
    'outcome_ambiguous',
    'partial_side_effect',
    'compensated',
    'contradicted',
    'payload_changed',
    'stage_unsettled',
    'inputs_rebuilt',
    'approval_needed',
    'approval_denied',
    'approval_expired',
    'approval_voided',
    'lease_lost',
    'run_cancelled',
    'run_closed',
    'frozen',
    'replayed',
  ]),
  effect: Effect,
});
export type Beginning = Static<typeof Beginning>;

export const BeginEffect = Exact({
  key: Optional(Name("Unique in the pipeline. Defaults to the key of the stage's declared effect.")),
  attempt: Name(),
  ...EffectOptions.properties,
  payload: Json('Only its digest is kept.'),
  summary: Optional(Text('What a person should see of the payload.')),
  command: Optional(Command("What performs the effect. A declared effect's is its stage's `run`.")),
});
export type BeginEffect = Static<typeof BeginEffect>;
