import type { Static } from '@sinclair/typebox';
import { Choice, List, Name, Open, Optional, Time } from './common.js';

export const Role = Choice(['reader', 'pipeline', 'operator']);
export type Role = Static<typeof Role>;

export const Grant = Open({
  principal: Name(),
  role: Role,
  pipelines: Optional(List(Name(), { minItems: 1, description: 'Left out, it means every pipeline.' })),
});
export type Grant = Static<typeof Grant>;

export const Token = Open(
  { id: Name(), ...Grant.properties, created_at: Time(), revoked_at: Optional(Time()) },
  { title: 'Token' },
);
export type Token = Static<typeof Token>;
