// A lease outlives its worker. On the worker's own host, a look can tell that nobody is at work.
import type { Plan, PlannedStage } from '../../contract/plan.js';
import type { Graph } from '../../core/graph.js';
import { EXIT } from '../../core/problem.js';
import { fateOf } from '../../workspace/process/worker.js';
import { exitCodeOf, type PlanContext } from '../render/next.js';
import { renderPlan } from '../render/plan.js';
import { report } from '../render/report.js';

/** The stages in progress whose worker, with all its children, is proved gone. */
export const abandonedIn = ({ stages }: Plan): PlannedStage[] =>
  stages.filter(
    ({ reason, attempt }) => reason === 'in_progress' && attempt && fateOf(attempt.worker).state === 'gone',
  );

/** Prints a preview. It may record nothing, so it names the abandoned stages and exits as their lapsed leases would. */
export function reportPreview(plan: Plan, graph: Graph, context: PlanContext, all = false): void {
  const stages = abandonedIn(plan);
  const abandoned = stages.map(({ name }) => name);
  report(context.options, { ...plan, abandoned }, () => renderPlan(plan, { ...context, abandoned }, all));
  const ambiguous = stages.some(
    ({ name, effect }) => effect?.state === 'in_flight' && !graph.stages.get(name)?.spec.effect?.idempotent,
  );
  process.exitCode = ambiguous ? EXIT.needsPerson : exitCodeOf(plan, abandoned);
}
