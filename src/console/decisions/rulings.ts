import type { Plan, PlannedArtifact, PlannedStage } from '../../contract/plan.js';
import type { Run } from '../../contract/runs.js';
import { post } from '../api.js';
import { count } from '../format.js';
import { code } from '../ui/text.js';
import { failsCheck, PRODUCTION_REASON } from '../vocabulary.js';
import { type Decision, NEXT_LOOK } from './decision.js';

const RULING = { asks: 'Reason', role: 'operator' } as const;

export function artifactRulings(run: Run, plan: Plan, { path, stage, production }: PlannedArtifact): Decision[] {
  const { sha256, size, recorded_sha256 } = production.evidence;
  const facts = {
    Pipeline: run.pipeline,
    Path: code(path),
    Stage: stage,
    Verdict: PRODUCTION_REASON[production.reason],
    'SHA-256': code(sha256),
    Size: size !== undefined && count(size, 'byte'),
  };
  const shown = { as_of: plan.position, snapshot: plan.snapshot ?? undefined };
  const rule =
    (ruling: 'accept' | 'revoke' | 'redo'): Decision['send'] =>
    (reason, key) =>
      post('/v1/runs/{run}/rulings', { run: run.id }, { path, sha256, ruling, reason, ...shown }, key);

  const accept: Decision = {
    ...RULING,
    verb: 'Accept',
    question: 'Accept these bytes?',
    consequence: 'They get a receipt and may be delivered, as if their stage had made them. Their checks still apply.',
    facts: { ...facts, 'In place of': code(recorded_sha256) },
    done: `Accepted. ${NEXT_LOOK}`,
    send: rule('accept'),
  };
  const revoke: Decision = {
    ...RULING,
    verb: 'Revoke',
    question: 'Revoke these bytes?',
    consequence:
      'They will not be kept again, even if the stage makes the same ones. The file is set aside and redone.',
    facts,
    grave: true,
    done: `Revoked. ${NEXT_LOOK}`,
    send: rule('revoke'),
  };
  const redo: Decision = {
    ...RULING,
    verb: 'Redo',
    question: 'Redo this artifact?',
    consequence: 'Its stage runs again, and the present file is set aside first. The same bytes may come back.',
    facts,
    done: `Redo requested. ${NEXT_LOOK}`,
    send: rule('redo'),
  };

  if (production.reason === 'input_missing') return [];
  if (production.action === 'keep') return [revoke, redo];
  if (production.action === 'hold') return sha256 ? [accept, revoke, redo] : [redo];
  // Accepting cannot help bytes that fail a check.
  const broken = production.evidence.checks?.some(failsCheck);
  return production.action === 'produce' && sha256 && !broken ? [accept] : [];
}

export function stageRulings(run: Run, plan: Plan, stage: PlannedStage): Decision[] {
  // A redo never repeats an effect. Such a stage's artifacts are redone one by one, and its effect is re-armed.
  if (stage.effect || (stage.action !== 'skip' && stage.reason !== 'output_held')) return [];
  const body = { stage: stage.name, ruling: 'redo', as_of: plan.position } as const;
  return [
    {
      ...RULING,
      verb: 'Redo stage',
      question: 'Redo this stage?',
      consequence: 'Its outputs are set aside and made again.',
      facts: { Pipeline: run.pipeline, Stage: stage.name, Definition: code(stage.definition) },
      done: `Redo requested. ${NEXT_LOOK}`,
      send: (reason, key) => post('/v1/runs/{run}/rulings', { run: run.id }, { ...body, reason }, key),
    },
  ];
}
