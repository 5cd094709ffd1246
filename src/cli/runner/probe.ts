import { setTimeout as sleep } from 'node:timers/promises';
import type { Attempt } from '../../contract/attempts.js';
import type { Effect } from '../../contract/effects.js';
import type { Command, Stage } from '../../contract/manifest.js';
import { canonicalJson } from '../../core/digest.js';
import { quote } from '../../core/problem.js';
import { fateOf } from '../../workspace/process/worker.js';
import { say } from '../output.js';
import { spoken } from '../render/words.js';
import { crashPoint } from './crash.js';
import { resultIn } from './environment.js';
import { launch, newScratch } from './launch.js';
import { livingText, type Work } from './runner.js';

const NOT_FOUND_STATUS = 10;
/** A probe asks one question of a provider. */
const PROBE_TIMEOUT_SECONDS = 120;
/** A longer settling time is left to a later resume. */
const SETTLE_WAIT_MAX_MS = 60_000;
/** So that the wait ends after the server's deadline, not on it. */
const SETTLE_MARGIN_MS = 20;

/** The attempt that made an effect's latest try, proved stopped if that can be done from here. */
export async function attemptBehind({ project, run }: Work, effect: Effect): Promise<Attempt | undefined> {
  const id = effect.tries.at(-1)?.attempt;
  if (id === undefined) return undefined;
  const params = { run, attempt: id };
  const attempt = await project.client.call('getAttempt', { params });
  if (attempt.stopped) return attempt;
  const fate = fateOf(attempt.worker, { finished: attempt.finished_at !== undefined });
  if (fate.state === 'gone') return project.client.call('stopAttempt', { params, body: { proof: fate.proof } });
  say(`${effect.stage}: the worker that tried ${quote(effect.key)} may still act: ${livingText(fate)}`);
  return attempt;
}

/** With other parameters, the local commands would ask about, or undo, something else than was tried. */
export async function wasTriedAs({ project }: Work, stage: Stage, effect: Effect, attempt?: Attempt): Promise<boolean> {
  if ((stage.effect?.key ?? effect.key) !== effect.key) return false;
  const pinned = await project.client.call('getManifest', { params: { run: attempt?.run ?? effect.run } });
  const then = pinned.stages.find(({ name }) => name === stage.name);
  return canonicalJson(then?.params ?? {}) === canonicalJson(stage.params ?? {});
}

/** Runs the stage's probe on an ambiguous effect, and gives the service its answer. Returns the effect as it then is. */
export async function probeEffect(work: Work, stage: Stage, key: string): Promise<Effect> {
  const { client } = work.project;
  const params = { run: work.run, key };
  const read = () => client.call('getEffect', { params });
  const probe = stage.effect?.probe;
  let effect = await read();
  if (!probe || effect.state !== 'outcome_ambiguous' || effect.contradicted) return effect;
  const attempt = await attemptBehind(work, effect);
  if (!(await wasTriedAs(work, stage, effect, attempt))) {
    say(`${stage.name}: ${quote(key)} was tried with other parameters. Resume with those to probe it.`);
    return effect;
  }

  effect = await read();
  let answer = await ask(work, stage, probe, effect);
  const waitMs = answer.outcome === 'not_found' ? settlingMs(effect, attempt) : 0;
  if (waitMs > SETTLE_WAIT_MAX_MS) {
    say(`${stage.name}: the effect may still land. A probe counts in ${Math.ceil(waitMs / 1000)} s: resume then.`);
  } else if (waitMs > 0) {
    say(`${stage.name}: not found yet. Waiting ${Math.ceil(waitMs / 1000)} s, in case it lands late.`);
    await sleep(waitMs + SETTLE_MARGIN_MS, undefined, { signal: work.signal }).catch(() => undefined);
    effect = await read();
    answer = await ask(work, stage, probe, effect);
  }
  crashPoint('probed');
  if (work.signal.aborted) return effect;
  const body = { ...answer, source: 'probe', try: effect.try, observed_at: effect.server_time } as const;
  ({ effect } = await client.call('postEvidence', { params, body }));
  say(`${stage.name}: the probe says ${spoken(answer.outcome)}, and ${quote(key)} is ${spoken(effect.state)}`);
  return effect;
}

/** How much longer the effect could land, by the server's clock. */
function settlingMs({ settle_seconds: seconds, server_time: now }: Effect, attempt?: Attempt): number {
  if (seconds === undefined || !attempt?.stopped) return 0;
  return Date.parse(attempt.stopped.at) + seconds * 1000 - Date.parse(now);
}

async function ask(work: Work, stage: Stage, probe: Command, effect: Effect) {
  const scratch = newScratch(work);
  const more = { stdout: 2, timeoutSeconds: work.settings.timeout ?? PROBE_TIMEOUT_SECONDS };
  const { status, detail } = await launch(work, probe, { stage, scratch, effect }, more);
  const outcome = status === 0 ? 'delivered' : status === NOT_FOUND_STATUS ? 'not_found' : 'unknown';
  const result = status === 0 ? resultIn(scratch) : undefined;
  scratch.remove();
  return { outcome, proof: `The probe ${detail}.`, result } as const;
}
