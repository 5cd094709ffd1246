// A stage's declared effect as a snapshot sees it, and what the ledger should remember of that.
import type { PlannedStage } from '../../contract/plan.js';
import { basisOf, type Declared, declaredEffect, payloadOf, upcomingKey } from '../effects/declared.js';
import { type Ask, asked, bindRequest, declaredOptions, presumed } from '../effects/request.js';
import { isStartable, recordedState, stateOf } from '../effects/state.js';
import { type Ledger, sameJson } from '../ledger.js';
import type { StageLook } from '../look.js';
import type { EffectRecord } from '../records.js';

interface EffectOccasion {
  run: { id: string; chain: string };
  lineage: string;
  /** The latest position at which work upstream came to light that this ledger never saw being done. */
  earlier: number;
  restore?: number;
  /** Nothing upstream is pending, so its inputs are final. */
  ready: boolean;
}

export interface StageEffect extends Declared {
  view: NonNullable<PlannedStage['effect']>;
  /** Rows that differ from the ledger's, to be stored with the snapshot. */
  notes: EffectRecord[];
}

export function stageEffect(
  ledger: Ledger,
  { stage, work }: StageLook,
  occasion: EffectOccasion,
): StageEffect | undefined {
  const options = declaredOptions(stage.spec);
  if (!options) return undefined;
  const { run, ready, restore } = occasion;
  const basis = basisOf(ledger, stage, work, run.chain, occasion.lineage);
  const declared = declaredEffect(ledger, stage, basis);
  const before = declared.record;
  const ask = (): Ask => ({
    key: declared.key,
    stage: stage.name,
    run,
    options,
    basis,
    request: bindRequest(
      payloadOf(basis),
      { target: options.target, command: stage.spec.run, work: work.key },
      options.approval === true,
    ),
    exceptional: declared.rebuilt,
    followsInputs: stage.spec.effect?.key === undefined,
  });

  let record = before;
  const ranBefore = !before?.tries.length && occasion.earlier > (ledger.get('stage', stage.name)?.effected ?? 0);
  if (declared.due && ranBefore) {
    record = presumed(ledger, asked(ledger, before, ask()), 'earlier_run', restore);
  } else if (declared.due && ready && restore !== undefined && before?.restore !== restore) {
    record = presumed(ledger, asked(ledger, before, ask()), 'restore', restore);
  } else if (declared.due && ready) {
    // A worker's own request under this very work key says more than the one made up here.
    const standing =
      before?.request.work === work.key && before.request.target === (options.target ?? before.request.target);
    const kept = standing
      ? {
          request: before.request,
          options: { ...before.options, ...options, approval: options.approval ?? before.options.approval },
          exceptional: declared.rebuilt || (before.tries.length > 0 && before.approval !== undefined),
          run: { id: before.run, chain: before.chain },
        }
      : {};
    record = asked(ledger, before, { ...ask(), ...kept });
  } else if (before && !isStartable(recordedState(before))) {
    // Its inputs are those of its delivery, or were unknown then: learn how they have since been made.
    const current = ready && (before.basis?.inputs ?? basis.inputs) === basis.inputs;
    const refreshed = {
      ...basis,
      recipe: before.basis?.recipe ?? basis.recipe,
      chain: before.basis?.chain ?? before.chain,
    };
    record = { ...before, options: { ...before.options, ...options }, basis: current ? refreshed : before.basis };
  }

  const notes = record && !sameJson(record, before) ? [record] : [];
  // A request that waited for approval is withdrawn once it is no longer due.
  const stale = ready && !declared.due ? ledger.get('effect', upcomingKey(ledger, stage)) : undefined;
  if (stale?.approval && stale !== before) notes.push({ ...stale, approval: undefined });

  const state = stateOf(ledger, record);
  const due = declared.due && isStartable(state);
  return { ...declared, due, record, notes, view: { key: declared.key, state, due, payload: payloadOf(basis) } };
}
