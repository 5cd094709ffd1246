// One step of someone else's script, under the same plans and records as a stage of `relict run`.

import { randomUUID } from 'node:crypto';
import { endChain, findRuns, GUARD_RUN_PREFIX, isUnfinished, type Runs } from '../../client/runs.js';
import type { Plan, PlannedStage } from '../../contract/plan.js';
import type { Run } from '../../contract/runs.js';
import { digestOf, sha256 } from '../../core/digest.js';
import type { StageNode } from '../../core/graph.js';
import { sameJson } from '../../core/ledger.js';
import { EXIT, quote } from '../../core/problem.js';
import { inTurn } from '../../workspace/process/presence.js';
import { printJson, say, warn } from '../output.js';
import { preview } from '../project/look.js';
import { commandLine } from '../project/options.js';
import type { Project } from '../project/project.js';
import { remedyFor, typedPath } from '../render/next.js';
import { productionText } from '../render/plan.js';
import { some, spoken } from '../render/words.js';
import { joinAsGuard } from './chain.js';
import { crashPoint } from './crash.js';
import { drive, type Result } from './drive.js';
import type { Settings } from './options.js';
import { recover } from './recover.js';
import { exitCodeAfter, reportOf } from './report.js';
import type { Runner } from './runner.js';
import { occupy, type Work } from './runner.js';

interface Guarded {
  stage: StageNode;
  command?: string[];
  /** Its manifest was made for this step alone, so its runs are its own. Otherwise the guards share one run. */
  alone: boolean;
}

export function guard(project: Project, settings: Settings, guarded: Guarded): Promise<void> {
  const { root, manifest } = project;
  const { stage, command, alone } = guarded;
  const scope = alone ? `${manifest.pipeline}\n${stage.name}` : manifest.pipeline;
  return occupy({ root, scope, part: stage.name }, async (occupant) => {
    const runner = { ...occupant, project, settings, guard: { stage: stage.name, command } };
    const { work, result } = await workOn(runner, guarded);
    await conclude(work, guarded, result);
  });
}

/** Does what the plan leaves of the stage. */
export async function workOn(runner: Runner, { stage, alone }: Guarded): Promise<{ work: Work; result: Result }> {
  const { project } = runner;
  const runs = await (alone ? ownRuns(project, stage) : findRuns(project));
  await recover(runner, runs.latest?.id, [stage]);

  // With nothing to do, no run is begun: a new chain would make the fresh stages above this one due again.
  const { latest } = runs;
  const settled = !runs.unfinished && latest?.status === 'committed' && latest.manifest_digest === runs.digest;
  if (settled && !stage.spec.fresh) {
    const plan = await preview(project, latest);
    const recorded = plan.artifacts.every((each) => each.stage !== stage.name || each.record.receipt === 'valid');
    if (recorded && exitCodeOfStage(plan, stage) === EXIT.done) {
      return { work: { ...runner, run: latest.id }, result: { plan, committed: true } };
    }
  }
  const run = await (alone ? ownRun(project, stage, runs) : sharedRun(runner));
  crashPoint('run-joined');
  const work = { ...runner, run: run.id };
  return { work, result: await drive(work) };
}

const runPrefixOf = ({ name }: StageNode) => `${GUARD_RUN_PREFIX}${sha256(name).slice(0, 16)}_`;

async function ownRuns({ client, manifest }: Project, stage: StageNode): Promise<Runs> {
  const query = { pipeline: manifest.pipeline, q: runPrefixOf(stage), limit: 1 };
  const [latest] = (await client.call('listRuns', { query })).items;
  return { latest, unfinished: latest && isUnfinished(latest) ? latest : undefined, digest: digestOf(manifest) };
}

async function ownRun({ client, manifest }: Project, stage: StageNode, runs: Runs): Promise<Run> {
  // However the last call ended, this one must not keep what it made.
  if (stage.spec.fresh && runs.unfinished) await endChain(client, runs.unfinished);
  const unfinished = stage.spec.fresh ? undefined : runs.unfinished;
  if (unfinished?.manifest_digest === runs.digest) return unfinished;
  const id = runPrefixOf(stage) + randomUUID().slice(-12);
  return client.call('createRun', { body: { id, manifest, continues: unfinished?.id } });
}

/** One at a time, or guards that start together in a new pipeline would each begin a run. */
const sharedRun = ({ project, settings }: Runner) =>
  inTurn(project.root, `${project.manifest.pipeline}\n`, async () =>
    joinAsGuard(project, await findRuns(project), settings),
  );

const plannedOf = (plan: Plan, { name }: StageNode) => plan.stages.find((each) => each.name === name);

/** The exit code for one stage of a plan. */
export function exitCodeOfStage(plan: Plan, stage: StageNode): number {
  const planned = plannedOf(plan, stage);
  if (planned?.action === 'hold') return EXIT.needsPerson;
  if (planned?.reason === 'in_progress') return EXIT.busy;
  // A copy waits for its whole batch, which a later guard completes.
  const unsent = plan.artifacts
    .flatMap((each) => (each.stage === stage.name ? each.deliveries : []))
    .some(({ action }) => action !== 'none' && action !== 'copy');
  return planned?.action === 'skip' && !unsent ? EXIT.done : EXIT.workRemains;
}

async function conclude(work: Work, { stage, alone }: Guarded, result: Result): Promise<void> {
  const { project, run, journal } = work;
  const planned = plannedOf(result.plan, stage);
  const key = planned?.effect?.key;
  const effect =
    planned?.effect?.state === 'delivered' && key !== undefined
      ? await project.client.call('getEffect', { params: { run, key } })
      : undefined;
  if (alone && effect && effect.payload_digest !== digestOf(planned?.effect?.payload)) {
    journal.note('held', stage.name, 'This key was delivered with another payload or other inputs. Use a new key.');
  }

  const left = exitCodeOfStage(result.plan, stage);
  // A probe can show that an effect whose command failed was delivered after all.
  const exitCode = left === EXIT.done && journal.held.length === 0 ? left : exitCodeAfter(journal, left);
  if (left !== EXIT.done && planned) explain(work, planned, result.plan, alone);
  else if (exitCode === EXIT.done && journal.ran.length === 0) {
    say(`${stage.name}: ${effect ? 'already delivered' : 'up to date'}, so its command is skipped`);
    if (stage.spec.fresh) {
      warn(`${stage.name} is fresh, but was done in this unfinished run. "relict cancel" has it done again.`);
    }
    if (alone && effect?.command && !sameJson(effect.command, stage.spec.run)) {
      warn(`${stage.name} was delivered by another command. If this one does something else, give it another key.`);
    }
  }
  if (work.settings.json) printJson({ ...reportOf(work, result, exitCode), effect });
  process.exitCode = exitCode;
}

function explain({ project, settings, journal }: Work, planned: PlannedStage, plan: Plan, alone: boolean): void {
  const { name, action, reason, next } = planned;
  if (action === 'run' && journal.failed.length + journal.held.length > 0) return;
  const pending = plan.stages.filter((each) => planned.depends_on.includes(each.name) && each.action !== 'skip');
  const above = pending.length > 0 ? ` (${some(pending.map((each) => quote(each.name)))})` : '';
  const held = plan.artifacts.find(({ stage, production }) => stage === name && production.action === 'hold');
  if (held) say(`${held.path}: ${productionText(held.production)}. ${held.production.next}`);
  else if (action === 'skip') say(`${name}: its outputs are made, but not all delivered`);
  else say(`${name}: ${action}: ${spoken(reason)}${above}. ${next}`);
  if (action !== 'hold') return;
  const where = alone ? ['--pipeline', project.manifest.pipeline] : [];
  const relict = (...words: string[]) => commandLine(alone ? {} : settings, ...words, ...where);
  say(`next: ${held ? relict('explain', typedPath(project.root, held.path)) : remedyFor(planned, relict)}`);
}
