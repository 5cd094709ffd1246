import type { Effect } from '../../contract/effects.js';
import type { Stage } from '../../contract/manifest.js';
import { sha256 } from '../../core/digest.js';
import { compileManifest } from '../../core/graph.js';
import { NAME_MAX_CHARS } from '../../core/limits.js';
import { EXIT, Problem, quote } from '../../core/problem.js';
import { say } from '../output.js';
import { findEffect } from '../project/effects.js';
import { commandLine } from '../project/options.js';
import { spoken } from '../render/words.js';
import { crashPoint } from './crash.js';
import { drive } from './drive.js';
import { exitCodeOfStage, workOn } from './guard.js';
import { attemptBehind, wasTriedAs } from './probe.js';
import type { Runner, Work } from './runner.js';

/** An ambiguous effect may never have happened, and undoing it would be a guess. */
const UNDOABLE: readonly Effect['state'][] = ['delivered', 'partial_side_effect'];

/** Undoes an effect on an operator's word. The undoing is an effect too, so it is never repeated on a guess either. */
export async function compensate(runner: Runner, name: string): Promise<void> {
  const { client, manifest } = runner.project;
  const { principal, role } = await client.call('getIdentity');
  if (role !== 'operator') {
    throw new Problem('forbidden', `Only an operator may compensate an effect, and ${quote(principal)} is a ${role}.`);
  }
  const found = await findEffect(
    { client, options: runner.settings, pipeline: manifest.pipeline, project: runner.project },
    name,
  );
  if (!found) throw new Problem('not_found', `No effect is recorded under the key or stage ${quote(name)}.`);
  const { run, effect } = found;
  const { key } = effect;
  if (effect.state === 'compensated') return say(`${effect.stage}: ${quote(key)} is compensated already`);

  const own = { pipeline: manifest.pipeline, stages: [await undoingOf({ ...runner, run: run.id }, effect)] };
  const project = { ...runner.project, manifest: own, graph: compileManifest(own) };
  for (const stage of project.graph.order) {
    const { work, result } = await workOn({ ...runner, project, undoing: effect }, { stage, alone: true });
    if (exitCodeOfStage(result.plan, stage) !== EXIT.done) throw unfinished(runner, stage.name, result.plan.effects);
    crashPoint('compensation-ended');
    const proof = `The command of ${quote(stage.name)} was delivered.`;
    await client.call('postEvidence', {
      params: { run: run.id, key },
      body: { try: effect.try, outcome: 'compensated', source: 'operator', proof },
    });
    say(`${effect.stage}: ${quote(key)} is compensated`);
    // Its run could not commit while the effect that it undid was unsettled.
    if (!result.committed) await drive(work);
  }
}

async function undoingOf(work: Work, effect: Effect): Promise<Stage> {
  const key = quote(effect.key);
  const stage = work.project.graph.stages.get(effect.stage)?.spec;
  const command = stage?.effect?.compensate;
  if (!stage || !command) {
    throw new Problem('usage', `This manifest has no "compensate" command for the stage ${quote(effect.stage)}.`, {
      hint: 'Declare one under its "effect", or undo it by hand and record that with "relict resolve".',
    });
  }
  if (!UNDOABLE.includes(effect.state) || effect.contradicted) {
    const state = effect.contradicted ? 'contradicted' : spoken(effect.state);
    throw new Problem('effect_conflict', `The effect ${key} is ${state}, so nothing is known to need undoing.`, {
      hint: effect.next,
    });
  }
  const attempt = await attemptBehind(work, effect);
  if (!(await wasTriedAs(work, stage, effect, attempt))) {
    throw new Problem('usage', `The effect ${key} was tried with other parameters.`, {
      hint: 'Pass the same --set values as then.',
    });
  }
  const plain = `undo:${effect.key}:${effect.try}`;
  const name = plain.length <= NAME_MAX_CHARS ? plain : `undo:${sha256(plain)}`;
  return { name, run: command, params: stage.params, effect: { key: name, kind: 'compensation' } };
}

function unfinished({ settings }: Runner, key: string, effects: readonly Pick<Effect, 'key' | 'unsettled'>[]): Problem {
  if (!effects.some((effect) => effect.key === key && effect.unsettled)) {
    return new Problem('workspace_error', 'The compensation was not carried out.', {
      hint: 'See above, then try again.',
    });
  }
  return new Problem('unsettled', `It is not known whether the compensation ${quote(key)} happened.`, {
    hint: `Find out, say so with "${commandLine(settings, 'resolve', key)}", then repeat this command.`,
  });
}
