import type { Static } from '@sinclair/typebox';
import { Choice, Count, Dictionary, Json, List, Name, Open, Optional, Sha256, Str, Time } from './common.js';
import { Counts } from './runs.js';

export const Figures = Open({
  runs: Open(
    {
      running: Count(),
      interrupted: Count(),
      blocked: Count(),
      failed: Count(),
      cancelled: Count(),
      superseded: Count(),
      committed: Count(),
    },
    { description: 'By present status, of the runs created in the period.' },
  ),
  repairs: Counts,
  data_loss: Count('Each lost receipt counts once.'),
  sweeps: Open(Counts.properties, { description: 'Runs that the stale-run sweep examined. Never artifacts.' }),
  saved: Open({ bytes: Count(), stages: Count() }, { description: 'Finished work that recoveries did not redo.' }),
});
export type Figures = Static<typeof Figures>;

export const Summary = Open(
  {
    ...Figures.properties,
    groups: Optional(List(Open({ pipeline: Optional(Name()), start: Optional(Time()), ...Figures.properties }))),
  },
  { title: 'Summary' },
);
export type Summary = Static<typeof Summary>;

export const Concern = Open(
  {
    kind: Choice(['data_loss', 'effect', 'approval', 'extraction', 'artifact', 'stage', 'run', 'freeze', 'restore']),
    pipeline: Name(),
    run: Optional(Name()),
    subject: Str('A path, stage, effect key, extraction, run or pipeline, according to `kind`.'),
    reason: Str(),
    next: Str(),
    since: Time(),
  },
  { title: 'Concern' },
);
export type Concern = Static<typeof Concern>;

export const LedgerEvent = Open(
  {
    cursor: Str('Pass it as `cursor` to read on from this event.'),
    pipeline: Name(),
    position: Count(),
    run: Optional(Name()),
    type: Str('Such as `run.created` or `effect.began`.'),
    principal: Str(),
    at: Time(),
    data: Dictionary(Json()),
    hash: Sha256("Covers this event and its pipeline's previous hash."),
  },
  { title: 'Event' },
);
export type LedgerEvent = Static<typeof LedgerEvent>;
