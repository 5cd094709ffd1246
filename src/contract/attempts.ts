import type { Static } from '@sinclair/typebox';
import { Choice, Count, Json, Name, Open, Optional, Str, Time } from './common.js';

export const AttemptStatus = Choice(['live', 'expired', 'stopped', 'succeeded', 'failed', 'released']);
export type AttemptStatus = Static<typeof AttemptStatus>;

export const AttemptOutcome = Choice(['succeeded', 'failed', 'released'], {
  description: '`released` gives the stage back without having done its work, as when its effect was held.',
});
export type AttemptOutcome = Static<typeof AttemptOutcome>;

export const Attempt = Open(
  {
    id: Name(),
    run: Name(),
    stage: Name(),
    worker: Str(),
    principal: Str(),
    fence: Count('Only ever rises for a stage.'),
    status: AttemptStatus,
    started_at: Time(),
    expires_at: Time(),
    finished_at: Optional(Time()),
    stopped: Optional(Open({ at: Time(), proof: Str() })),
    detail: Optional(Str('What the worker said when it finished.')),
    cursor: Optional(Json('Where unfinished work under the same work key had got to.')),
    session: Optional(Str('The agent session that did, or was doing, the work.')),
  },
  { title: 'Attempt' },
);
export type Attempt = Static<typeof Attempt>;
