import type { Command } from 'commander';
import { findRuns } from '../../client/runs.js';
import type { Plan, PlannedArtifact } from '../../contract/plan.js';
import type { Graph } from '../../core/graph.js';
import { pathKey } from '../../core/paths.js';
import { preview } from '../project/look.js';
import { listingOption, rehashOption } from '../project/options.js';
import { type Scope, type ScopeOptions, scopedLine, scopeOptions, withScope } from '../project/scope.js';
import {
  folderAround,
  keyOf,
  notDeclared,
  outputAt,
  runDeclaring,
  stagesCalled,
  storedPlan,
} from '../project/subjects.js';
import { artifactEvidence, stageEvidence } from '../render/evidence.js';
import { productionText } from '../render/plan.js';
import { report } from '../render/report.js';
import { counted, firstRows, lines, paragraphs, section, some } from '../render/words.js';
import type { Host } from '../verb.js';

const SHOWN_OUTPUTS = 20;
const SHOWN_STAGES = 5;
/** Holds that a person ends by saying whether the bytes are right. */
const JUDGEMENTS = ['changed_outside', 'origin_unknown', 'unverified'];

const HELP = `
For an output: its digests, each check, what changed, each delivery, its receipt, what is still unknown and the next
step. For a stage or an input: the verdicts that rest on it. It changes nothing.
With --pipeline or --run it reads the run's latest stored plan in place of the files.

Example:
  relict explain out/orders.csv`;

export function define(command: Command, host: Host): void {
  listingOption(rehashOption(scopeOptions(command)))
    .argument('<path>', 'an output or an input, relative to this folder, or a stage')
    .addHelpText('after', HELP)
    .action((typed: string, options: ScopeOptions) =>
      withScope(host, { ...options, readOnly: true }, (scope) => explain(scope, typed)),
    );
}

async function explain(scope: Scope, typed: string): Promise<void> {
  const { graph, readPlan, source } = await sourceOf(scope, typed);
  const key = keyOf(scope, typed);
  const output = outputAt(graph, key) ?? folderAround(graph, key);
  const readers = graph.order.filter(({ inputs }) => inputs.some((input) => [key, `${key}/`].includes(input.key)));
  const named = output ? [output.stage] : stagesCalled(graph, typed);
  const names = new Set((named.length > 0 ? named : readers).map(({ name }) => name));
  if (names.size === 0) throw notDeclared(scope, graph, typed, true);

  const plan = await readPlan(named.length === 1 ? named[0]?.name : undefined);
  const stages = plan.stages.filter(({ name }) => names.has(name));
  const artifacts = plan.artifacts.filter(({ stage }) => names.has(stage));
  const artifact = artifacts.find(({ path }) => pathKey(path) === output?.key);
  if (artifact) {
    report(scope.options, { stages, artifacts: [artifact], position: plan.position }, () =>
      paragraphs(
        lines(artifact.path, source),
        ...artifactEvidence(artifact),
        ...stages.map(stageEvidence),
        choices(scope, typed, artifact),
      ),
    );
    return;
  }
  const rows = artifacts.map(({ path, production }) => [`  ${path}`, productionText(production)]);
  report(scope.options, { stages, artifacts, position: plan.position }, () =>
    paragraphs(
      lines(named.length === 0 && `${key} is an input of ${some([...names])}.`, source),
      ...stages.slice(0, SHOWN_STAGES).map(stageEvidence),
      stages.length > SHOWN_STAGES && `... and ${counted(stages.length - SHOWN_STAGES, 'more stage')}.`,
      section('Outputs', firstRows(rows, SHOWN_OUTPUTS)),
    ),
  );
}

interface Source {
  graph: Graph;
  readPlan(stage?: string): Promise<Plan>;
  /** Says so, when the evidence is not of this moment. */
  source?: string;
}

async function sourceOf(scope: Scope, typed: string): Promise<Source> {
  const { project } = scope;
  if (project) {
    return { graph: project.graph, readPlan: async () => preview(project, (await findRuns(project)).unfinished) };
  }
  const { run, graph } = await runDeclaring(scope, typed);
  return {
    graph,
    readPlan: (stage) => storedPlan(scope, run, { stage }),
    source: `As the latest snapshot of run ${run.id} saw it.`,
  };
}

function choices(scope: Scope, typed: string, { production }: PlannedArtifact): string {
  if (!JUDGEMENTS.includes(production.reason)) return '';
  return lines(
    `If these bytes are right: ${scopedLine(scope, 'accept', typed)}`,
    `If they are wrong:        ${scopedLine(scope, 'revoke', typed)}`,
  );
}
