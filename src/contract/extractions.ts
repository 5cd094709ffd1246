import type { Static } from '@sinclair/typebox';
import { Choice, Count, Json, List, Name, Nullable, Open, Optional, Str, Time } from './common.js';
import { Persisted } from './evidence.js';

export const ExtractionStatus = Choice([
  'pending',
  'no_session',
  'retry',
  'exhausted',
  'effects_changed',
  'verified',
  'accepted',
  'restarted',
]);
export type ExtractionStatus = Static<typeof ExtractionStatus>;

export const Changes = Open({
  added: List(Persisted),
  removed: List(Persisted),
  changed: List(Open({ kind: Str(), id: Str(), before: Optional(Str()), after: Optional(Str()) })),
});
export type Changes = Static<typeof Changes>;

const Faults = List(Open({ pointer: Str(), detail: Str() }));

export const ExtractionHead = Open({
  id: Name(),
  run: Name(),
  stage: Name(),
  status: ExtractionStatus,
  created_at: Time(),
  try: Count('Results submitted so far.'),
  max_tries: Count(),
  resume_session: Nullable(Str('The agent session in which to ask next.')),
  next: Str(),
  position: Count('Send it back as `as_of` with a decision.'),
});
export type ExtractionHead = Static<typeof ExtractionHead>;

export const Extraction = Open(
  {
    ...ExtractionHead.properties,
    before: List(Persisted, { description: 'The first baseline: what the work had persisted.' }),
    prompt: Optional(Str('What to ask the agent session, with the errors of the last try.')),
    result: Optional(Json('The verified summary.')),
    errors: Faults,
    changes: Changes,
    tries: List(
      Open({ at: Time(), session: Optional(Str()), output: Str('The raw text.'), errors: Faults, changes: Changes }),
    ),
    settled: Optional(Open({ by: Str(), at: Time(), reason: Str() })),
  },
  { title: 'Extraction' },
);
export type Extraction = Static<typeof Extraction>;
