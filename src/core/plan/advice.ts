// For each verdict: what is still unknown, and the next step.
import type { PlannedDelivery, PlannedStage, Production } from '../../contract/plan.js';
import { quote } from '../problem.js';

type Advice = readonly [next: string, unknown: string[]];

const REMAKE = 'Set the file aside and run its stage.';
const RULE = 'Look at the file, then accept it or have it redone.';

export const PRODUCTION_ADVICE: Record<Production['reason'], Advice> = {
  in_progress: ['Wait for the attempt to end.', ['What the running attempt will leave.']],
  look_needed: [
    'Take a new snapshot that lists the file and its inputs.',
    ['What is at this path, or its inputs, now.'],
  ],
  input_missing: ['Put the input back, or take it out of the stage.', ['Whether the file matches its inputs.']],
  missing: ['Run its stage.', []],
  unreadable: ['Make the file readable, then look again.', ['What the file holds.']],
  digest_needed: ['Hash the file and its inputs, then take a new snapshot.', ['Which bytes these are.']],
  revoked: [REMAKE, []],
  redo: [REMAKE, []],
  upstream_pending: ['Settle the stage that it depends on first.', ['Whether its inputs will change.']],
  short: [REMAKE, []],
  overrun: [REMAKE, []],
  unmeasurable: [REMAKE, []],
  sections_missing: [REMAKE, []],
  damaged: [REMAKE, []],
  recipe_changed: [REMAKE, []],
  input_changed: [REMAKE, []],
  measurement_needed: ['Measure the file, then take a new snapshot.', ['Whether it passes its checks.']],
  receipt_match: ['Reuse it.', []],
  attempt_failed: [REMAKE, []],
  checks_passed: ['Reuse it, and reconcile to record it.', []],
  interrupted: [REMAKE, ['Whether the interrupted attempt had finished writing it.']],
  changed_outside: [RULE, ['Whether the recorded bytes or the present ones are right.']],
  origin_unknown: [RULE, ['Which inputs it was made from.']],
  unverified: ['Add a check that proves it whole, accept it, or have it redone.', ['Whether it is whole.']],
};

const UPLOAD = 'Upload it, verifying its digest before it becomes visible.';

export const DELIVERY_ADVICE: Record<PlannedDelivery['reason'], Advice> = {
  production_pending: ['Settle the file first.', []],
  already_there: ['Nothing to send.', []],
  delivery_evidenced: ['Nothing to send.', []],
  unknown_delivery: ['List the destination, then take a new snapshot.', ['Whether the last transfer arrived.']],
  listing_needed: [
    'List the destination, then take a new snapshot.',
    ['Whether the recorded publication is still there.'],
  ],
  same_bytes_elsewhere: ["Copy it within the destination, once the destination's batch is ready.", []],
  copy_refused: [UPLOAD, []],
  not_delivered: [UPLOAD, []],
  different_bytes: [UPLOAD, []],
  not_comparable: [UPLOAD, ['Whether the object at the key holds these bytes.']],
};

export const STAGE_ADVICE: Record<PlannedStage['reason'], string> = {
  in_progress: 'Wait for the attempt to end, or prove that its worker stopped.',
  output_held: 'Settle its held output.',
  input_missing: 'Put the input back, or take it out of the stage.',
  effect_unsettled: 'Find out whether its effect happened and resolve it, or complete or compensate a partial one.',
  extraction_unsettled: 'Finish its extraction, or have an operator settle it.',
  upstream_pending: 'Settle the stages that it depends on first.',
  look_needed: 'Take a new snapshot with what is missing about its files.',
  delivery_pending: 'Deliver the files that come before its effect.',
  approval_needed: 'An operator must approve its effect.',
  inputs_rebuilt: 'Its inputs were only rebuilt. Approve sending again, or resolve the effect as delivered.',
  effect_compensated: 'An operator must re-arm its effect.',
  effect_would_repeat: 'Running it would repeat its effect. Restore its outputs, or re-arm the effect.',
  frozen: 'An operator must lift the freeze.',
  outputs_needed: 'Run it.',
  effect_due: 'Run it.',
  never_succeeded: 'Run it.',
  redo: 'Run it.',
  up_to_date: 'Nothing to do.',
};

export const leftoverAdvice = (reason: string, leftover: string | undefined): string | undefined =>
  reason === 'input_missing' && leftover !== undefined
    ? `The input ${quote(leftover)} was left by an attempt that did not succeed. Make it again, or remove it.`
    : undefined;
