import type { Effect } from '../../contract/effects.js';
import { carryOn, type Scope, scopedLine } from '../project/scope.js';
import { lines } from './words.js';

/** What an operator can say with `relict resolve`. */
export const WORDS = {
  delivered: 'the effect happened',
  not_delivered: 'the effect did not happen, and no longer can',
  partial: 'part of the effect happened',
  compensated: 'what happened of the effect has been undone',
  accept: 'for an extraction: what persisted is right, so go on without the summary',
  restart: 'for an extraction: run the stage again',
  stopped: "the stage's worker is gone, as on a lost host; this ends its lease",
  restore_reviewed: 'every effect since the restored backup is accounted for',
};
export type Word = keyof typeof WORDS;
export const flagOf = (word: Word) => `--${word.replaceAll('_', '-')}`;

export const choices = (scope: Scope, name: string, words: Word[]): string =>
  lines(...words.map((word) => `${scopedLine(scope, 'resolve', name, flagOf(word))}  # ${WORDS[word]}`));

/** The commands that can move an effect on from its present state. */
export function nextFor(scope: Scope, effect: Effect): string {
  const { key, state, unsettled } = effect;
  if (state === 'compensated') return lines(`Next: ${scopedLine(scope, 'approve', key, '--rearm')}  # to try again`);
  if (state === 'in_flight') return choices(scope, key, ['stopped']);
  if (!unsettled) return lines(carryOn(scope));
  const partial = state === 'partial_side_effect';
  const words = choices(scope, key, partial ? ['delivered', 'compensated'] : ['delivered', 'not_delivered', 'partial']);
  return [byRunner(scope, effect), words].filter(Boolean).join('\n');
}

/** What the manifest lets `relict resume` do about it, without anyone's word. */
function byRunner(scope: Scope, { key, stage, state, retry_safe: retrySafe }: Effect): string {
  const declared = scope.project?.graph.stages.get(stage)?.spec.effect;
  const resume = (why: string, ...flags: string[]) => lines(`${scopedLine(scope, 'resume', ...flags)}  # ${why}`);
  if (state === 'partial_side_effect') return declared?.compensate ? resume('undoes it', '--compensate', key) : '';
  if (declared?.probe) return resume('asks its probe');
  return declared && retrySafe ? resume('repeats it, which is declared harmless') : '';
}
