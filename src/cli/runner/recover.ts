// Before any work: deal with the attempts that an earlier worker left open.

import { setTimeout as sleep } from 'node:timers/promises';
import { allOf } from '../../client/pages.js';
import { unless } from '../../client/unless.js';
import type { Attempt } from '../../contract/attempts.js';
import type { StageNode } from '../../core/graph.js';
import { LEASE_DEFAULT_SECONDS } from '../../core/limits.js';
import { quote } from '../../core/problem.js';
import { Scratch } from '../../workspace/process/scratch.js';
import { type Fate, fateOf, markOf } from '../../workspace/process/worker.js';
import { isDirectory, locator, lookAt, walk } from '../../workspace/scan/locate.js';
import { surveyStage } from '../../workspace/survey.js';
import { say } from '../output.js';
import { crashPoint } from './crash.js';
import { reportEffect } from './effect.js';
import { checkpointIn, progressIn, sessionIn } from './environment.js';
import { notedTry, succeededAtNs } from './notes.js';
import type { Runner } from './runner.js';
import { busy, livingText } from './runner.js';
import { openExtraction, restoreSummaries } from './summary.js';

const LEASE_POLL_MS = 500;
/** A lease that is much longer than the usual one is not waited out. */
const LEASE_WAIT_MAX_MS = 1.5 * LEASE_DEFAULT_SECONDS * 1000;

type Gone = Extract<Fate, { state: 'gone' }>;

/** Throws `lease_held`, having changed nothing, while a worker on one of `stages` may live. `run` is any of the pipeline's. */
export async function recover(runner: Runner, run: string | undefined, stages: readonly StageNode[]): Promise<void> {
  if (run === undefined) return runner.presence.tidy();
  const { client } = runner.project;
  const own = new Map(stages.map((stage) => [stage.name, stage]));
  const open = await allOf((cursor) => client.call('listAttempts', { params: { run }, query: { open: true, cursor } }));
  const judged = open.flatMap((attempt) => {
    const stage = own.get(attempt.stage);
    return stage ? { attempt, stage, fate: fateOf(attempt.worker) } : [];
  });
  for (const { attempt, fate } of judged) if (fate.state === 'alive') throw taken(attempt, fate);
  for (const { attempt, fate } of judged) if (fate.state === 'unknown') await waitOut(runner, attempt, fate);
  for (const { attempt, stage, fate } of judged) if (fate.state === 'gone') await close(runner, attempt, stage, fate);
  runner.presence.tidy(open.map(({ worker }) => markOf(worker)));
  await restoreSummaries(
    runner,
    stages.map(({ spec }) => spec),
  );
}

const taken = (attempt: Attempt, fate: Exclude<Fate, Gone>) =>
  busy(`Another worker has the stage ${quote(attempt.stage)}`, fate);

/** A worker that cannot be seen from here either renews its lease or loses it. */
async function waitOut({ project, signal }: Runner, attempt: Attempt, fate: Exclude<Fate, Gone>): Promise<void> {
  if (attempt.status !== 'live') return;
  const leftMs = Date.parse(attempt.expires_at) - Date.now();
  if (!markOf(attempt.worker) || leftMs > LEASE_WAIT_MAX_MS) throw taken(attempt, fate);
  say(`${attempt.stage}: another worker has it, and ${livingText(fate)}. Waiting for its lease to end.`);
  const params = { run: attempt.run, attempt: attempt.id };
  for (let waitedMs = 0; waitedMs < LEASE_WAIT_MAX_MS; waitedMs += LEASE_POLL_MS) {
    await sleep(LEASE_POLL_MS);
    signal.throwIfAborted();
    const { status, expires_at } = await project.client.call('getAttempt', { params });
    if (status === 'expired' || status === 'stopped') return;
    if (status !== 'live' || expires_at !== attempt.expires_at) break;
  }
  throw taken(attempt, fate);
}

/** Hands in what a dead worker had reported only to its scratch folder, then the proof that it is gone. */
async function close(runner: Runner, attempt: Attempt, stage: StageNode, fate: Gone): Promise<void> {
  const { project } = runner;
  const params = { run: attempt.run, attempt: attempt.id };
  const scratch = new Scratch(project.root, markOf(attempt.worker) ?? '');
  const overtaken = unless('lease_superseded', 'attempt_ended', 'effect_conflict');

  const checkpoint = checkpointIn(scratch);
  if (checkpoint.cursor !== undefined || checkpoint.session !== undefined) {
    await project.client.call('heartbeat', { params, body: checkpoint }).catch(overtaken);
  }
  const tried = notedTry(scratch);
  if (tried && progressIn(scratch) && (await isOpenTry(runner, attempt, tried.key))) {
    const ending = { started: true, detail: 'had reported this much when its runner died' };
    await reportEffect(project, attempt, tried, ending, scratch).catch(overtaken);
  }
  await finishLate(runner, attempt, stage, scratch, fate).catch(overtaken);
  await project.client.call('stopAttempt', { params, body: { proof: fate.proof } });
  crashPoint('recovered');
  scratch.remove();
  say(`${attempt.stage}: its last attempt was interrupted. ${fate.proof}`);
}

async function isOpenTry({ project }: Runner, { run, id }: Attempt, key: string): Promise<boolean> {
  const last = (await project.client.call('getEffect', { params: { run, key } })).tries.at(-1);
  return last?.attempt === id && (last.outcome ?? 'unknown') === 'unknown';
}

/** Work that ended well, and whose runner died before asking for its summary, is not done again. */
async function finishLate(
  runner: Runner,
  attempt: Attempt,
  stage: StageNode,
  scratch: Scratch,
  fate: Gone,
): Promise<void> {
  const { client, graph, root, scanning } = runner.project;
  const endedNs = succeededAtNs(scratch);
  if (endedNs === undefined) return;
  const session = sessionIn(scratch);
  await openExtraction(runner, attempt.run, stage.spec, session);
  // Outputs that may not be as the command left them get no receipt. The plan judges them by their checks.
  for (const { output } of stage.outputs) if (fate.rebooted || (await changedSince(root, output.path, endedNs))) return;
  await client.call('finishAttempt', {
    params: { run: attempt.run, attempt: attempt.id },
    body: { outcome: 'succeeded', files: await surveyStage(graph, stage, scanning), session },
  });
}

async function changedSince(root: string, path: string, timeNs: bigint): Promise<boolean> {
  const place = locator(root)(path);
  const places = isDirectory(lookAt(place.file)) ? [place, ...(await walk(place))] : [place];
  return places.map(({ file }) => lookAt(file)).some((found) => typeof found !== 'object' || found.ctimeNs > timeNs);
}
