import { relative, resolve } from 'node:path';
import { isUnfinished } from '../../client/runs.js';
import type { Plan, PlanHead } from '../../contract/plan.js';
import type { Run } from '../../contract/runs.js';
import { EXIT } from '../../core/problem.js';
import { commandLine, type ProjectOptions } from '../project/options.js';
import type { Project } from '../project/project.js';

/** What the next command depends on, besides the plan. */
export interface PlanContext {
  pipeline: string;
  root: string;
  options: ProjectOptions;
  /** Whether the pipeline has an unfinished run. */
  unfinished: boolean;
  /** Stages that are still leased to a worker that is gone. */
  abandoned?: readonly string[];
}

export const contextOf = ({ manifest, root }: Project, options: ProjectOptions, run?: Run): PlanContext => ({
  pipeline: manifest.pipeline,
  root,
  options,
  unfinished: run !== undefined && isUnfinished(run),
});

const isBusy = (plan: PlanHead, abandoned: readonly string[] = []): boolean =>
  plan.stages.some(({ name, reason }) => reason === 'in_progress' && !abandoned.includes(name));

export function exitCodeOf(plan: PlanHead, abandoned?: readonly string[]): number {
  if (plan.status === 'complete') return EXIT.done;
  if (plan.status === 'blocked') return EXIT.needsPerson;
  return isBusy(plan, abandoned) ? EXIT.busy : EXIT.workRemains;
}

/** A workspace path as the user would type it here. */
export function typedPath(root: string, path: string): string {
  const typed = relative(process.cwd(), resolve(root, path)) || '.';
  return typed.startsWith('-') ? `./${typed}` : typed;
}

/** The command to type next, with a shell comment where there is a choice. A complete, committed plan has none. */
export function nextCommand(plan: Plan, { root, options, unfinished, abandoned }: PlanContext): string | undefined {
  const relict = (...words: string[]) => commandLine(options, ...words);
  const carryOn = relict(unfinished ? 'resume' : 'run');
  if (plan.status === 'complete') return unfinished ? `${carryOn}  # commits the run` : undefined;
  if (plan.status === 'work_remains') {
    return isBusy(plan, abandoned)
      ? `${carryOn}  # once the stage in progress has ended, or if its worker is gone`
      : carryOn;
  }

  const effect = plan.effects.find(({ unsettled }) => unsettled);
  if (effect) return `${relict('resolve', effect.key)}  # shows the evidence, and how to settle it`;
  const [extraction] = plan.extractions;
  if (extraction) {
    const retriable = extraction.status === 'pending' || extraction.status === 'retry';
    return relict(retriable ? 'extract' : 'resolve', extraction.stage);
  }
  const held = plan.artifacts.find(({ production }) => production.action === 'hold');
  if (held) return relict('explain', typedPath(root, held.path));
  const stage = plan.stages.find(({ action }) => action === 'hold');
  switch (stage?.reason) {
    case 'approval_needed':
    case 'inputs_rebuilt':
      return `${relict('approve', stage.name, '--show')}  # shows what would be authorised`;
    case 'effect_compensated':
    case 'effect_would_repeat':
      return `${relict('approve', stage.name, '--rearm')}  # allows the effect once more`;
    case 'frozen':
      return relict('status');
    default:
      return stage ? relict('explain', stage.name) : relict('control-pack');
  }
}
