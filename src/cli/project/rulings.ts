import type { Command } from 'commander';
import { findRuns, runForRecords } from '../../client/runs.js';
import type { Plan } from '../../contract/plan.js';
import type { Run } from '../../contract/runs.js';
import { type Artifact, dependantsOf, type Graph, type StageNode } from '../../core/graph.js';
import { pathKey } from '../../core/paths.js';
import { Problem, quote } from '../../core/problem.js';
import { contextOf } from '../render/next.js';
import { checkText, productionText, renderPlan } from '../render/plan.js';
import { report } from '../render/report.js';
import { lines, paragraphs, shortDigest, some } from '../render/words.js';
import { digestPrefix } from '../values.js';
import type { Host } from '../verb.js';
import { look, preview } from './look.js';
import { rehashOption } from './options.js';
import type { Project } from './project.js';
import {
  carryOn,
  reasonOf,
  reasonOption,
  type Scope,
  type ScopeOptions,
  scopedLine,
  scopeOptions,
  withScope,
} from './scope.js';
import { keyOf, notDeclared, outputAt, runDeclaring, stagesCalled, storedPlan } from './subjects.js';

type Kind = 'accept' | 'revoke' | 'redo';

interface Target {
  stage: StageNode;
  /** Left out when the whole stage is meant. */
  output?: Artifact;
}

interface Ruling {
  ruling: Kind;
  stage?: string;
  path?: string;
  sha256?: string;
}

interface Request {
  kind: Kind;
  /** Paths, or for `redo` also stages, as they were typed. */
  typed: string[];
  /** The start of the digest that the operator saw. */
  sha256?: string;
}

/** The arguments, options and action that `accept` and `revoke` share. */
export const defineJudgement = (command: Command, host: Host, kind: 'accept' | 'revoke'): Command =>
  rehashOption(reasonOption(scopeOptions(command)))
    .argument('<path...>', 'outputs, relative to this folder')
    .option('--sha256 <digest>', 'refuse unless the path holds these bytes; the first 8 digits will do', digestPrefix)
    .action((typed: string[], options: ScopeOptions & { sha256?: string }) =>
      withScope(host, options, (scope) => rule(scope, { kind, typed, sha256: options.sha256 })),
    );

/** Records an operator's rulings, and says what will follow from them. */
export async function rule(scope: Scope, request: Request): Promise<void> {
  const { client, project, options } = scope;
  if (request.sha256 !== undefined && request.typed.length > 1) {
    throw new Problem('usage', '--sha256 names the bytes of one path.', { hint: 'Rule on each path apart.' });
  }
  const { run, graph, plan } = project ? await lookFirst(scope, project, request) : await stored(scope, request);
  const targets = targetsOf(scope, graph, request);
  const rulings = rulingsOf(scope, targets, request, plan);
  let position = plan?.position;
  for (const ruling of rulings) {
    const body = { ...ruling, reason: reasonOf(options), as_of: position, snapshot: plan?.snapshot ?? undefined };
    ({ position } = await client.call('createRuling', { params: { run: run.id }, body }));
  }

  const after = project && (await look(project, run)).plan;
  const context = project && (await contextOf(project, options, run));
  const said = paragraphs(lines(...rulings.map(rulingText)), lines(...consequences(graph, targets, request.kind)));
  report(options, { run: run.id, rulings, position, plan: after }, () =>
    context && after ? `${said}\n${renderPlan(after, context)}` : `${said}\n${carryOn(scope)}\n`,
  );
}

interface Basis {
  run: Run;
  graph: Graph;
  plan?: Plan;
}

/** A preview comes first, so that a ruling which is refused leaves no trace. */
async function lookFirst(scope: Scope, project: Project, request: Request): Promise<Basis> {
  const { graph } = project;
  const targets = targetsOf(scope, graph, request);
  if (request.kind !== 'redo') {
    rulingsOf(scope, targets, request, await preview(project, (await findRuns(project)).unfinished));
  }
  const run = await runForRecords(project);
  return { run, graph, plan: (await look(project, run)).plan };
}

async function stored(scope: Scope, { kind, typed: [first = ''] }: Request): Promise<Basis> {
  const { run, graph } = await runDeclaring(scope, first);
  return { run, graph, plan: kind === 'redo' ? undefined : await storedPlan(scope, run) };
}

function targetsOf(scope: Scope, graph: Graph, { kind, typed }: Request): Target[] {
  return [...new Set(typed)].flatMap((word): Target | Target[] => {
    const stages = kind === 'redo' ? stagesCalled(graph, word) : [];
    if (stages.length > 0) return stages.map((stage) => ({ stage }));
    const output = outputAt(graph, keyOf(scope, word));
    if (output) return { stage: output.stage, output };
    throw notDeclared(scope, graph, word, kind === 'redo');
  });
}

function rulingsOf(scope: Scope, targets: Target[], { kind, sha256: seen = '' }: Request, plan?: Plan): Ruling[] {
  const verdicts = new Map(plan?.artifacts.map(({ path, production }) => [pathKey(path), production]));
  return targets.map(({ stage, output }) => {
    if (!output) return { ruling: kind, stage: stage.name };
    const { path } = output.output;
    if (kind === 'redo') return { ruling: kind, path };

    const production = verdicts.get(output.key);
    const sha256 = production?.evidence.sha256;
    if (!sha256) {
      const why = production ? ` (${productionText(production)})` : '';
      throw new Problem('not_found', `There are no known bytes at ${quote(path)} to ${kind}${why}.`, {
        hint: production?.next ?? `See "${scopedLine(scope, 'explain', stage.name)}".`,
      });
    }
    if (!sha256.startsWith(seen)) {
      throw new Problem('usage', `${quote(path)} holds the bytes ${sha256}, not ${seen}. Nothing was recorded.`, {
        hint: 'Examine the file again, then rule on what it holds now.',
      });
    }
    const failed = production.evidence.checks?.find(({ result }) => result !== 'passed' && result !== 'unmeasured');
    if (failed && kind === 'accept') {
      const detail = `${quote(path)} fails a check (${checkText(failed)}), and no ruling outranks one.`;
      throw new Problem('invalid_request', detail, {
        hint: 'If the check is wrong, correct it in the manifest. Otherwise the file must be made again.',
      });
    }
    return { ruling: kind, path, sha256 };
  });
}

function rulingText({ ruling, stage, path, sha256 = '' }: Ruling): string {
  if (ruling === 'redo') return `${stage ?? path} will be redone. What is there now is set aside, not deleted.`;
  const subject = `${path} (sha256 ${shortDigest(sha256)})`;
  return ruling === 'accept'
    ? `Accepted ${subject}. These bytes will be kept, and delivered wherever others are.`
    : `Revoked ${subject}. These bytes will be set aside and made again. Copies at destinations stay until replaced.`;
}

function consequences(graph: Graph, targets: Target[], kind: Kind): string[] {
  const ruled = new Set(targets.map(({ stage }) => stage));
  const dependants = [...new Set([...ruled].flatMap((stage) => dependantsOf(graph, stage)))];
  if (dependants.length === 0) return [];
  const effects = dependants.flatMap(({ name, spec }) => (spec.effect ? `${name} (${spec.effect.kind})` : []));
  const bytes = kind === 'accept' ? 'these bytes' : 'the new bytes';
  return [
    `Where ${bytes} change what they read, these stages become due again: ${some(dependants.map(({ name }) => name))}.`,
    effects.length > 0 ? `That can repeat a side effect: ${some(effects)}.` : '',
  ];
}
