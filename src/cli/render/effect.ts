import type { Approval, Effect, EffectRequest, Progress } from '../../contract/effects.js';
import type { Extraction } from '../../contract/extractions.js';
import type { Command } from '../../contract/manifest.js';
import type { Graph } from '../../core/graph.js';
import { facts, section, shellWord, some, spoken } from './words.js';

const PRESUMED = {
  earlier_run: 'no try is recorded, but the pipeline evidently ran before',
  restore: 'the ledger was restored from a backup that may be older than the effect',
};

const commandText = (command?: Command) => (Array.isArray(command) ? command.map(shellWord).join(' ') : command);

function progressText({ done, total, unit = '', parts }: Progress): string {
  const count = `${done}${total === undefined ? '' : ` of ${total}`} ${unit}`.trim();
  return parts?.length ? `${count}: ${some(parts, 10)}` : count;
}

/** An effect's state, with every try and piece of evidence. */
export function effectText(effect: Effect): string {
  const { key, kind, stage, state, contradicted, progress, presumed } = effect;
  return section(
    `Effect ${key} (${kind}, stage ${stage}): ${spoken(state)}${contradicted ? ', with contradictory evidence' : ''}`,
    facts(
      ['summary', effect.summary],
      ['target', effect.target],
      ['provider key', effect.provider_key],
      ['done', progress && progressText(progress)],
      ['presumed', presumed && PRESUMED[presumed]],
      ...effect.tries.map((each) => [`try ${each.try}`, `began ${each.started_at}`] as const),
      ...effect.evidence.map(({ try: tried, outcome, source, by, proof, counted, note = '' }) => {
        const text = `try ${tried} ${spoken(outcome)}, says ${source} (${by}): ${proof}`;
        return [counted ? 'evidence' : 'not counted', note ? `${text} [${note}]` : text] as const;
      }),
      ['next', effect.next],
    ),
  );
}

const requestFacts = ({ payload_digest: digest, summary, target, command }: EffectRequest) =>
  [
    ['payload', `sha256 ${digest}`],
    ['summary', summary],
    ['target', target],
    ['command', commandText(command)],
  ] as const;

/** Exactly what a decision on this effect binds. */
export function requestText(heading: string, effect: Effect, graph?: Graph): string {
  const approval = effect.approval_state;
  const stage = graph?.stages.get(effect.stage);
  const inputs = stage?.inputs.flatMap(({ key, kind }) => (kind === 'code' ? [] : key)) ?? [];
  return section(
    heading,
    facts(
      ['effect', `${effect.key} (${effect.kind}, stage ${effect.stage})`],
      ...requestFacts(approval?.request ?? effect),
      ['made of', stage?.spec.effect && some(["the stage's recipe", ...inputs], 10)],
      ['impact', effect.impact?.join(', ')],
      ['reversibility', effect.reversibility],
      ['requested by', approval?.requested_by],
      ['decided by', approval?.decided_by],
      ['expires', approval?.expires_at],
    ),
  );
}

export const driftText = (drift: Approval['drift']): string =>
  drift
    ? section(
        `Changed since the last approval: ${drift.changed.join(', ')}. That was for:`,
        facts(...requestFacts(drift.was)),
      )
    : '';

export function extractionText({
  id,
  stage,
  status,
  changes,
  errors,
  try: tried,
  max_tries,
  next,
}: Extraction): string {
  const named = (all: { kind: string; id: string }[]) => some(all.map((each) => `${each.kind} ${each.id}`));
  return section(
    `Extraction ${id} (stage ${stage}): ${spoken(status)}`,
    facts(
      ['tries', `${tried} of ${max_tries}`],
      ['added', named(changes.added)],
      ['removed', named(changes.removed)],
      ['changed', named(changes.changed)],
      ...errors.map(({ pointer, detail }) => ['error', `${pointer} ${detail}`.trim()] as const),
      ['next', next],
    ),
  );
}
