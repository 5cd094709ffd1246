import type { FailedStep, RecoveryStep } from '../../contract/control-pack.js';

/** One failed step, with what recovering from it takes. */
export interface Case {
  failed: Omit<FailedStep, 'blast_radius'>;
  impact?: string[];
  steps: [
    phase: RecoveryStep['phase'],
    action: string,
    authority: RecoveryStep['authority'],
    criterion: string,
    met: boolean,
  ][];
}
