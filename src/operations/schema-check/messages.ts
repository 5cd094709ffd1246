import type { Judgement } from '../../core/extraction/choose.js';
import type { Fault } from '../../core/problem.js';

export interface Job {
  schema: unknown;
  output: string;
}

export type Outcome =
  | { kind: 'judged'; judgement: Judgement }
  | { kind: 'unusable'; detail: string; errors: Fault[] }
  | { kind: 'exceeded'; limit: 'time' | 'memory' };
