import { allOf, itemsOf } from '../../client/pages.js';
import { findRuns, runForRecords } from '../../client/runs.js';
import { unless } from '../../client/unless.js';
import type { Effect } from '../../contract/effects.js';
import type { Run } from '../../contract/runs.js';
import { digestOf } from '../../core/digest.js';
import { Problem, quote } from '../../core/problem.js';
import { didYouMean } from '../../core/suggest.js';
import { some } from '../render/words.js';
import { look, preview } from './look.js';
import type { Project } from './project.js';
import { runOf, type Scope, scopedLine } from './scope.js';
import { storedPlan } from './subjects.js';

interface FoundEffect {
  run: Run;
  effect: Effect;
}

const openEffects = ({ client }: Scope, run: Run): Promise<Effect[]> =>
  allOf((cursor) => client.call('listEffects', { params: { run: run.id }, query: { open: true, cursor } }));

/**
 * The effect with this key, or the one of this stage that waits for a decision, or else the stage's latest.
 * A request that the ledger holds is decided on as it is, unless `refresh` asks for the workspace's present one.
 * With `orDue`, one that is due and was never tried will do.
 */
export async function findEffect(
  scope: Scope,
  name: string,
  { refresh = false, orDue = false } = {},
): Promise<FoundEffect | undefined> {
  const { project } = scope;
  const find = async (run?: Run) => {
    const effect = run && (await recorded(scope, run, name));
    return run && effect && { run, effect };
  };
  const found = await find(await (project ? runOf(scope).catch(unless('not_found')) : runOf(scope)));
  if (!project || (found && found.effect.state !== 'delivered' && !refresh)) return found;
  const run = await recordRequest(project, name, found?.effect, orDue && !found);
  return run ? find(run) : found;
}

async function recorded(scope: Scope, run: Run, name: string): Promise<Effect | undefined> {
  const { client } = scope;
  const byKey = (key: string) => client.call('getEffect', { params: { run: run.id, key } }).catch(unless('not_found'));
  const keyed = await byKey(name);
  if (keyed) return keyed;

  const open = (await openEffects(scope, run)).filter(({ stage }) => stage === name);
  const waiting = open.some(({ unsettled }) => unsettled) ? open.filter(({ unsettled }) => unsettled) : open;
  if (waiting.length > 1) {
    const keys = some(waiting.map(({ key }) => quote(key)));
    throw new Problem('usage', `The stage ${quote(name)} has several open effects: ${keys}.`, {
      hint: 'Name the one that you mean by its key.',
    });
  }
  if (waiting[0]) return waiting[0];

  const plan = run.plan && (await storedPlan(scope, run, { limit: 0 }));
  const declared = plan?.stages.find((stage) => stage.name === name)?.effect;
  const planned = declared && (await byKey(declared.key));
  if (planned) return planned;
  const all = itemsOf((cursor) => client.call('listEffects', { params: { run: run.id }, query: { cursor } }));
  for await (const effect of all) if (effect.stage === name) return effect;
  return undefined;
}

/** `plan` stores nothing, so a hold that only `plan` has shown needs a snapshot before anyone can decide on it. */
async function recordRequest(
  project: Project,
  name: string,
  known: Effect | undefined,
  orDue: boolean,
): Promise<Run | undefined> {
  if (!project.manifest.stages.some((stage) => stage.effect)) return undefined;
  const plan = await preview(project, (await findRuns(project)).unfinished);
  const { action, effect } = plan.stages.find((stage) => stage.name === name || stage.effect?.key === name) ?? {};
  if (!effect || !(action === 'hold' || (orDue && action === 'run'))) return undefined;
  if (effect.key === known?.key && digestOf(effect.payload) === known.payload_digest) return undefined;
  const run = await runForRecords(project);
  await look(project, run);
  return run;
}

export async function noSuchEffect(scope: Scope, name: string): Promise<Problem> {
  const run = await runOf(scope);
  if (scope.project?.graph.stages.get(name)?.spec.effect) {
    return new Problem('not_found', `The effect of ${quote(name)} has not been tried, and waits for no decision.`, {
      hint: `"${scopedLine(scope, 'explain', name)}" says what the stage waits for.`,
    });
  }
  const open = await openEffects(scope, run);
  const guess = didYouMean(
    name,
    open.flatMap(({ key, stage }) => [key, stage]),
  );
  return new Problem('not_found', `No effect of ${quote(run.pipeline)} has the key or stage ${quote(name)}.${guess}`, {
    hint:
      open.length > 0
        ? `The open ones are: ${some(open.map(({ key }) => key))}.`
        : 'None is open. See "relict status".',
  });
}
