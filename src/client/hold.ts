import type { Beginning, Effect } from '../contract/effects.js';
import type { PlannedStage } from '../contract/plan.js';
import { quote } from '../core/problem.js';

/** The work was not begun, and must not be until something changes. The message says what. */
export class Hold extends Error {
  override readonly name = 'Hold';
  readonly stage: string;
  /** Such as `outcome_ambiguous`, `approval_needed` or `in_progress`. */
  readonly reason: Beginning['reason'] | PlannedStage['reason'];
  /** The effect that holds, with its tries and evidence. */
  readonly effect?: Effect;

  constructor(stage: string, reason: Hold['reason'], next: string, effect?: Effect) {
    super(`The stage ${quote(stage)} is held: ${reason.replaceAll('_', ' ')}. ${next}`);
    this.stage = stage;
    this.reason = reason;
    this.effect = effect;
  }
}
