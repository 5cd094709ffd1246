// One attempt at a stage: take its lease, record any effect's intent, run its command, and report what came of it.
import { requestEffect } from '../../client/effect.js';
import { keepLease, type Lease } from '../../client/lease.js';
import { unless } from '../../client/unless.js';
import type { Attempt } from '../../contract/attempts.js';
import type { Effect } from '../../contract/effects.js';
import type { FileEntry } from '../../contract/evidence.js';
import type { Command } from '../../contract/manifest.js';
import { pathKey } from '../../core/paths.js';
import { Problem, quote } from '../../core/problem.js';
import type { Ending } from '../../workspace/process/command.js';
import { Scratch } from '../../workspace/process/scratch.js';
import { fateOf, newMark, workerText } from '../../workspace/process/worker.js';
import { surveyStage } from '../../workspace/survey.js';
import { say } from '../output.js';
import { checkText } from '../render/plan.js';
import { some, spoken } from '../render/words.js';
import type { Job, Outcome } from './agenda.js';
import { crashPoint } from './crash.js';
import { reportEffect } from './effect.js';
import { checkpointIn, sessionIn } from './environment.js';
import { awaitChildren, launch } from './launch.js';
import { noteTry, notingSuccess } from './notes.js';
import { livingText, type Work } from './runner.js';
import { digestsOf, Shelter } from './shelter.js';
import { extractSummary, openExtraction } from './summary.js';

/** An attempt under way. */
interface Turn extends Job {
  work: Work;
  command: Command;
  attempt: Attempt;
  lease: Lease;
  scratch: Scratch;
  before: FileEntry[];
}

export async function attemptStage(work: Work, job: Job): Promise<Outcome> {
  const { stage, planned } = job;
  const { client, graph, root, scanning } = work.project;
  const command = work.guard?.command ?? stage.spec.run;
  if (!command) {
    say(`${stage.name}: it has no "run" command. Do its work under "relict stage".`);
    return 'left';
  }
  const earlier = planned.attempt && fateOf(planned.attempt.worker, { finished: true });
  if (earlier?.state === 'alive') {
    work.journal.note('busy', stage.name, `Its last attempt has ended, but ${livingText(earlier)}.`);
    return 'left';
  }
  const before = await surveyStage(graph, stage, scanning);
  const digests = digestsOf(before);
  if (stage.inputs.some(({ key }) => digests.get(key) !== job.digests.get(key))) return 'stale';
  if (work.signal.aborted) return 'left';

  const scratch = new Scratch(root, newMark(work.presence.mark));
  const worker = workerText(scratch.mark);
  const attempt = await client
    .call('startAttempt', {
      params: { run: work.run },
      body: { stage: stage.name, worker, files: before, lease_seconds: work.settings.lease, as_of: job.position },
    })
    .catch(unless('lease_held', 'snapshot_stale', 'frozen', 'unsettled'));
  if (!attempt) return 'stale';
  crashPoint('attempt-started');
  scratch.create();

  const lease = keepLease(client, attempt, () => checkpointIn(scratch));
  lease.signal.addEventListener('abort', () => {
    if (lease.signal.reason.code === 'run_cancelled') work.halt(lease.signal.reason);
  });
  const turn = { ...job, work, command, attempt, lease, scratch, before };
  // After an error the attempt stays open, and its notes stay for the resume that recovers it.
  const outcome = await takeTurn(turn).finally(lease.stop);
  scratch.remove();
  return outcome;
}

async function takeTurn(turn: Turn): Promise<Outcome> {
  const { work, stage, planned, attempt } = turn;
  const { client } = work.project;
  if (!planned.effect || !stage.spec.effect) return perform(turn);
  const { key, payload, due, state } = planned.effect;
  if (!due && state === 'delivered') {
    // It runs again under the same provider key only to remake an output. That may have ceased to be harmless.
    const delivered = await client.call('getEffect', { params: { run: attempt.run, key } });
    if (delivered.retry_safe && delivered.state === 'delivered') return perform(turn, delivered);
    await release(turn, 'a repeat is no longer harmless');
    return 'stale';
  }
  const { decision, reason, effect } = await requestEffect({ client, attempt }, { ...stage.spec.effect, key, payload });
  if (decision === 'proceed') {
    crashPoint('effect-begun');
    return perform(turn, effect);
  }
  await release(turn, spoken(reason));
  if (decision === 'skip') return 'stale';
  work.journal.note(
    'held',
    stage.name,
    `The effect ${quote(effect.key)} may not begin: ${spoken(reason)}. ${effect.next}`,
  );
  return 'left';
}

const release = (turn: Turn, why: string) =>
  finish(turn, { outcome: 'released', files: turn.before, detail: `Its effect was not begun: ${why}.` });

async function perform(turn: Turn, effect?: Effect): Promise<Outcome> {
  const { work, stage, attempt, scratch, lease } = turn;
  const { project, journal } = work;
  const signal = AbortSignal.any([work.signal, lease.signal]);
  const shelter = new Shelter(project.root, journal);
  const beganMs = performance.now();

  const ending = await runStage(turn, shelter, signal, effect).catch(notStarted);
  crashPoint('command-ended');
  if (ending.started) journal.ran.push(stage.name);
  if (effect?.state === 'in_flight') await reportEffect(project, attempt, effect, ending, scratch);
  const { gone, fault } = await awaitChildren(work, stage.spec, ending, signal);
  const files = await surveyStage(project.graph, stage, project.scanning);
  shelter.release(turn.before, files);

  const why = signal.aborted && signal.reason instanceof Problem ? ` ${signal.reason.message}` : '';
  const detail = ending.status === 0 ? fault : `The command ${ending.detail}.${why}`;
  const checkpoint = checkpointIn(scratch);
  if (detail && checkpoint.cursor !== undefined) await lease.checkpoint(checkpoint).catch(unless('lease_superseded'));
  // Opened first: a crash that followed the finish would leave a stage that looks done, and no trace of its summary.
  const extraction = detail ? undefined : await openExtraction(work, attempt.run, stage.spec, checkpoint.session);
  const finished = await finish(turn, { outcome: detail ? 'failed' : 'succeeded', files, detail });
  const failure = detail ?? shortfallOf(finished, files);
  if (gone && (failure || effect)) {
    const params = { run: attempt.run, attempt: attempt.id };
    await project.client.call('stopAttempt', { params, body: { proof: 'Its runner saw every process end.' } });
  }
  const receipted = new Set(finished?.receipted.map(pathKey));
  for (const path of turn.needed) if (receipted.has(pathKey(path))) journal.redone.push(path);
  if (failure) {
    journal.note('failed', stage.name, failure);
    return 'left';
  }
  say(`${stage.name}: done in ${((performance.now() - beganMs) / 1000).toFixed(1)} s`);
  const summary = extraction && (await extractSummary(work, stage.spec, extraction));
  return !summary || summary.status === 'verified' ? { made: files } : 'left';
}

/** Refuses only before the command has started. */
async function runStage(turn: Turn, shelter: Shelter, signal: AbortSignal, effect?: Effect): Promise<Ending> {
  const { work, stage, needed, attempt, scratch } = turn;
  if (effect?.state === 'in_flight') noteTry(scratch, effect);
  await shelter.prepare(stage.spec, needed, attempt);
  crashPoint('set-aside');
  say(`${stage.name}: running (${turn.why})`);
  const command = stage.spec.summary ? notingSuccess(turn.command, scratch) : turn.command;
  const briefing = { stage: stage.spec, scratch, attempt, effect, needed };
  // A guarded command is the caller's own, with the caller's folder and input.
  const place = work.guard && { stdin: 0, ...(work.guard.command && { cwd: process.cwd() }) };
  const running = launch(work, command, briefing, { signal, ...place });
  crashPoint('command-started');
  return running;
}

function notStarted(error: unknown): Ending {
  if (!(error instanceof Problem) || error.code !== 'workspace_error') throw error;
  return { started: false, detail: `was not started: ${error.message.replace(/\.$/, '')}` };
}

/** Undefined when another worker has taken the stage over. */
async function finish(
  { work, attempt, lease, scratch }: Turn,
  body: { outcome: 'succeeded' | 'failed' | 'released'; files: FileEntry[]; detail?: string },
) {
  lease.stop();
  const params = { run: attempt.run, attempt: attempt.id };
  const finished = await work.project.client
    .call('finishAttempt', { params, body: { ...body, session: sessionIn(scratch) } })
    .catch(unless('lease_superseded', 'attempt_ended'));
  crashPoint('attempt-finished');
  return finished;
}

const SAME_AS_REVOKED = 'It made the very bytes that were revoked. Change the stage or its inputs, or accept them.';

/** Why a command that exited 0 has failed all the same. */
function shortfallOf(finished: Awaited<ReturnType<typeof finish>>, files: readonly FileEntry[]): string | undefined {
  if (!finished) return 'Its lease was lost, so its result does not count.';
  if (finished.inputs_changed.length > 0) return `Its inputs changed while it ran: ${some(finished.inputs_changed)}.`;
  const refusals = finished.refused.map(({ path, reason, checks = [] }) => {
    const failing = checks.filter(({ result }) => result !== 'passed').map(checkText);
    return `${path} (${[spoken(reason), ...failing].join(': ')})`;
  });
  const [first] = finished.refused;
  if (!first) return undefined;
  const file = files.find(({ path }) => pathKey(path) === pathKey(first.path));
  const cause = first.reason === 'revoked' ? SAME_AS_REVOKED : (file?.error ?? Object.values(file?.notes ?? {})[0]);
  const more = cause ? ` ${first.path}: ${cause}` : '';
  return `The command exited 0, but these outputs are refused: ${some(refusals)}.${more}`;
}
