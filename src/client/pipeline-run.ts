import { hostname } from 'node:os';
import type { Attempt, AttemptOutcome } from '../contract/attempts.js';
import type { BeginEffect } from '../contract/effects.js';
import type { FileEntry, Release } from '../contract/evidence.js';
import type { Manifest, Stage } from '../contract/manifest.js';
import type { Plan, PlannedStage } from '../contract/plan.js';
import { Problem, quote } from '../core/problem.js';
import { didYouMean } from '../core/suggest.js';
import type { RelictClient, Reply } from './client.js';
import { beginEffect, type Perform, type Performer, performEffect, proofOf } from './effect.js';
import { Hold } from './hold.js';
import { type Checkpoint, keepLease } from './lease.js';
import type { Workbench } from './workbench.js';

/** A stale plan means that a rival has just worked on the stage, which cannot go on for long. */
const LOOK_TRIES = 3;

interface StageOptions {
  /** How long the stage stays taken without a heartbeat. 40 by default. */
  leaseSeconds?: number;
}

interface EffectLimits {
  /** After this long the outcome is reported as unknown, and a `TimeoutError` is thrown. */
  timeoutSeconds?: number;
}

/** What the function that does a stage is given. `cursor` and `session` are where an interrupted attempt got to. */
export interface StageAttempt extends Checkpoint {
  /** The outputs to make. The stage's others are whole already. */
  outputs: string[];
  /** Aborts when the lease is lost or the run is cancelled. Stop working then. */
  signal: AbortSignal;
  /** Resolves once the ledger holds it. */
  checkpoint(checkpoint: Checkpoint): Promise<void>;
  /** Performs an effect that the manifest does not declare, at most once for its key. */
  effect<Result>(
    request: Omit<BeginEffect, 'attempt'> & { key: string } & EffectLimits,
    perform: Perform<Result>,
  ): Promise<Result>;
}

/** A stage whose lease is held. */
interface Taken {
  planned: PlannedStage;
  attempt: Attempt;
  before: FileEntry[];
  outputs: string[];
}

type Body<Result> = (performer: Performer, begin: () => Promise<StageAttempt>) => Promise<Result>;

/** One run of a pipeline whose stages are functions. Call them in order on every start: what is done is skipped. */
export class PipelineRun {
  readonly id: string;
  readonly #client: RelictClient;
  readonly #stages: Map<string, Stage>;
  readonly #workbench: Workbench;

  constructor(client: RelictClient, id: string, manifest: Manifest, workbench: Workbench) {
    this.id = id;
    this.#client = client;
    this.#stages = new Map(manifest.stages.map((stage) => [stage.name, stage]));
    this.#workbench = workbench;
  }

  /** Calls `work` unless the stage is up to date, then checks and receipts its outputs. True if it was called. */
  async stage(name: string, work: (attempt: StageAttempt) => unknown, options: StageOptions = {}): Promise<boolean> {
    if (this.#spec(name).effect) throw misuse(`The stage ${quote(name)} declares an effect. Call effect() for it.`);
    const taken = await this.#take(name, options);
    if (!('attempt' in taken)) return false;
    await this.#underLease(taken, async (_, begin) => work(await begin()));
    return true;
  }

  /** Calls `perform` if the stage's declared effect is due. Otherwise it returns the result of its delivery. */
  async effect<Result>(
    name: string,
    perform: Perform<Result>,
    options: StageOptions & EffectLimits = {},
  ): Promise<Result> {
    const { kind } = this.#spec(name).effect ?? {};
    if (!kind)
      throw misuse(`The stage ${quote(name)} declares no effect. Declare one, or call effect() inside stage().`);
    const taken = await this.#take(name, options);
    const { key = '', payload } = taken.planned.effect ?? {};
    if (!('attempt' in taken)) return (await this.#effectAt(key)).result as Result;
    return this.#underLease(taken, async (held, begin) => {
      const performer = { ...held, timeoutSeconds: options.timeoutSeconds };
      const effect = await beginEffect(performer, { key, kind, payload });
      // The plan asks for outputs of a delivered effect only while a repeat is harmless.
      if (effect.state === 'delivered' && (taken.planned.effect?.due || taken.outputs.length === 0)) {
        return effect.result as Result;
      }
      return performEffect(performer, effect, async (attempt) => {
        await begin().catch((error) => Promise.reject(attempt.notDelivered(proofOf(error))));
        return perform(attempt);
      });
    });
  }

  /** Makes any deliveries that are left, and commits the run. It is refused unless everything is done. */
  async commit(): Promise<Release> {
    const { snapshot } = await this.#workbench.look();
    return (await this.#client.call('commitRun', { params: { run: this.id }, body: { snapshot } })).release;
  }

  #spec(name: string): Stage {
    const spec = this.#stages.get(name);
    if (spec) return spec;
    throw misuse(`The manifest has no stage ${quote(name)}.${didYouMean(name, this.#stages.keys())}`);
  }

  #effectAt(key: string) {
    return this.#client.call('getEffect', { params: { run: this.id, key } });
  }

  /** Takes the stage's lease, unless the plan skips it. */
  async #take(name: string, { leaseSeconds }: StageOptions): Promise<Taken | Pick<Taken, 'planned'>> {
    // A function that timed out can outlive its attempt, so a declared effect's worker is never proved stopped.
    const provable = this.#spec(name).effect ? undefined : this.#workbench.provableWorker;
    const worker = provable ?? `process ${process.pid} on ${hostname()}, through the library`;
    for (let tries = 1; ; tries++) {
      const { plan } = await this.#workbench.look();
      const planned = plan.stages.find((stage) => stage.name === name);
      if (!planned) throw misuse(`The run ${quote(this.id)} has no stage ${quote(name)}.`);
      if (planned.action === 'skip') return { planned };
      if (planned.action !== 'run') await this.#assertRetriable(plan, planned);

      const before = await this.#workbench.list(name);
      const body = { stage: name, worker, files: before, lease_seconds: leaseSeconds, as_of: plan.position };
      try {
        const attempt = await this.#client.call('startAttempt', { params: { run: this.id }, body });
        const needed = plan.artifacts.filter(
          ({ stage, production }) => stage === name && production.action === 'produce',
        );
        return { planned, attempt, before, outputs: needed.map(({ path }) => path) };
      } catch (error) {
        const overtaken = error instanceof Problem && ['snapshot_stale', 'lease_held'].includes(error.code);
        if (!overtaken || tries === LOOK_TRIES) throw error;
      }
    }
  }

  /** Throws the stage's hold, unless all that holds it is effects which are declared safe to repeat. */
  async #assertRetriable(plan: Plan, { name, reason, next, depends_on: above, effect }: PlannedStage): Promise<void> {
    const unsettled = plan.effects.filter((each) => each.stage === name && each.unsettled);
    const effects = await Promise.all(unsettled.map(({ key }) => this.#effectAt(key)));
    const unsafe = effects.find(({ retry_safe: safe }) => !safe);
    if (reason !== 'effect_unsettled' || unsafe || effects.length === 0) {
      const stored = plan.effects.some(({ key }) => key === effect?.key);
      throw new Hold(name, reason, next, unsafe ?? (effect && stored ? await this.#effectAt(effect.key) : undefined));
    }
    const pending = plan.stages.find((stage) => above.includes(stage.name) && stage.action !== 'skip');
    if (pending) throw new Hold(name, 'upstream_pending', `Do the stage ${quote(pending.name)} first.`);
  }

  /** Keeps the lease while `body` runs, and finishes the attempt. `body` calls `begin` before it changes anything. */
  async #underLease<Result>({ attempt, before, outputs }: Taken, body: Body<Result>): Promise<Result> {
    const { signal, checkpoint, stop } = keepLease(this.#client, attempt);
    const performer = { client: this.#client, attempt, signal };
    const { stage, cursor, session } = attempt;
    let tidy: ((after: FileEntry[]) => void) | undefined;

    const begin = async (): Promise<StageAttempt> => {
      tidy = await this.#workbench.setAside(attempt, before, outputs);
      return { outputs, cursor, session, signal, checkpoint, effect: adHocEffect(performer) };
    };
    const finish = async (outcome: AttemptOutcome, detail?: string) => {
      const files = await this.#workbench.list(stage).finally(stop);
      tidy?.(files);
      const params = { run: this.id, attempt: attempt.id };
      return this.#client.call('finishAttempt', { params, body: { outcome, files, detail } });
    };

    let result: Result;
    try {
      result = await body(performer, begin);
      // Work that was told to stop may have returned early.
      signal.throwIfAborted();
    } catch (error) {
      const idle = !tidy || (error instanceof Hold && outputs.length === 0);
      // If this fails too, the lease runs out by itself. The caller needs its own error.
      await finish(idle ? 'released' : 'failed', proofOf(error)).catch(() => undefined);
      throw error;
    }
    assertReceipted(await finish('succeeded'));
    return result;
  }
}

const misuse = (detail: string) => new Problem('usage', detail, { hint: 'Make the call and the manifest agree.' });

const adHocEffect =
  (held: Performer): StageAttempt['effect'] =>
  async <Result>(
    { timeoutSeconds, ...request }: Omit<BeginEffect, 'attempt'> & EffectLimits,
    perform: Perform<Result>,
  ) => {
    const performer = { ...held, timeoutSeconds };
    const effect = await beginEffect(performer, request);
    return effect.state === 'delivered' ? (effect.result as Result) : performEffect(performer, effect, perform);
  };

function assertReceipted({ stage, refused, inputs_changed: changed }: Reply<'finishAttempt'>): void {
  const faults = [
    ...changed.map((path) => `the input ${quote(path)} changed meanwhile`),
    ...refused.map(({ path, reason }) => `${quote(path)} was refused (${reason})`),
  ];
  if (faults.length === 0) return;
  const detail = `The stage ${quote(stage)} returned, but ${faults.slice(0, 3).join(', and ')}.`;
  throw new Problem('plan_incomplete', detail, {
    hint: '"relict explain PATH" has the evidence. Mend the cause, and call the stage again.',
  });
}
