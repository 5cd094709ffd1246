import { relative, resolve } from 'node:path';
import { isUnfinished } from '../../client/runs.js';
import type { Plan, PlanHead, PlannedStage } from '../../contract/plan.js';
import type { Run } from '../../contract/runs.js';
import { EXIT } from '../../core/problem.js';
import { commandLine, type ProjectOptions } from '../project/options.js';
import { hasFreshAhead, type Project } from '../project/project.js';

/** What the next command depends on, besides the plan. */
export interface PlanContext {
  project: Project;
  options: ProjectOptions;
  /** Whether the pipeline has an unfinished run. */
  unfinished: boolean;
  /** That run has fresh stages and has tried nothing, so it is work for `run`, not `resume`. */
  freshAhead?: boolean;
  /** Stages that are still leased to a worker that is gone. */
  abandoned?: readonly string[];
}

export async function contextOf(project: Project, options: ProjectOptions, run?: Run): Promise<PlanContext> {
  const unfinished = run !== undefined && isUnfinished(run);
  return {
    project,
    options,
    unfinished,
    freshAhead: unfinished && (await hasFreshAhead(project, run)),
  };
}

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

/** Outputs that could not be measured, and why. Running again does not help these. */
export const unmeasuredIn = ({ artifacts }: Plan): { path: string; note: string }[] =>
  artifacts.flatMap(({ path, production: { reason, evidence } }) => {
    const note = reason === 'measurement_needed' && evidence.checks?.find((check) => check.note)?.note;
    return note ? { path, note } : [];
  });

/** The command to type next, with a shell comment where there is a choice. A complete, committed plan has none. */
export function nextCommand(plan: Plan, context: PlanContext): string | undefined {
  const { project, options, unfinished, freshAhead, abandoned } = context;
  const { root, graph } = project;
  const relict = (...words: string[]) => commandLine(options, ...words);
  const carryOn = relict(unfinished && !freshAhead ? 'resume' : 'run');
  if (plan.status === 'complete') return unfinished ? `${carryOn}  # commits the run` : undefined;
  if (plan.status === 'work_remains') {
    if (isBusy(plan, abandoned)) return `${carryOn}  # once the stage in progress has ended, or if its worker is gone`;
    const due = plan.stages.filter(({ action }) => action === 'run');
    const { upload, copy } = plan.totals.deliveries;
    if (upload + copy > 0 || due.some(({ name }) => graph.stages.get(name)?.spec.run)) return carryOn;
    if (due[0]) return `${relict('stage', due[0].name)} -- COMMAND  # the manifest gives it no "run"`;
    const [unmeasured] = unmeasuredIn(plan);
    return unmeasured ? relict('explain', typedPath(root, unmeasured.path)) : carryOn;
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
  return stage ? remedyFor(stage, relict) : relict('control-pack');
}

/** The command for a stage that holds. */
export function remedyFor({ name, reason }: PlannedStage, relict: (...words: string[]) => string): string {
  switch (reason) {
    case 'effect_unsettled':
    case 'extraction_unsettled':
      return relict('resolve', name);
    case 'approval_needed':
    case 'inputs_rebuilt':
      return `${relict('approve', name, '--show')}  # shows what would be authorised`;
    case 'effect_compensated':
    case 'effect_would_repeat':
      return `${relict('approve', name, '--rearm')}  # allows the effect once more`;
    case 'frozen':
      return relict('status');
    default:
      return relict('explain', name);
  }
}
