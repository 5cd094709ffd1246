// The runner's loop: look, start what the plan allows, and look again when that can bring something new.
import { unless } from '../../client/unless.js';
import type { Plan } from '../../contract/plan.js';
import { Problem, type ProblemCode, quote } from '../../core/problem.js';
import { Agenda, type Job, type Outcome } from './agenda.js';
import { attemptStage } from './attempt.js';
import { crashPoint } from './crash.js';
import { Courier } from './deliver.js';
import { lookAndCount } from './losses.js';
import { probeEffect } from './probe.js';
import type { Work } from './runner.js';
import { extractSummary, openOwedExtraction } from './summary.js';

/** While work is under way, a look is followed by this many times its length without one. */
const REST_PER_LOOK = 4;
/** Others may keep bringing news. After this many looks in vain, what remains is reported. */
const IDLE_LOOKS_MAX = 3;

const STAGE_FAULTS: readonly ProblemCode[] = ['workspace_error', 'tool_missing', 'invalid_schema', 'limit_exceeded'];

export interface Result {
  plan: Plan;
  committed: boolean;
}

/** Does all that the plans allow, and commits the run if the last one is complete. */
export async function drive(work: Work): Promise<Result> {
  const crew = new Crew(work);
  for (let tries = 1; ; tries++) {
    const { plan, snapshot } = await crew.workUntilIdle();
    const committed = plan.status === 'complete' && (await commit(work, snapshot));
    const outdated = plan.status === 'complete' || plan.stages.some(({ reason }) => reason === 'look_needed');
    if (committed || !outdated || tries === IDLE_LOOKS_MAX) return { plan, committed };
  }
}

async function commit({ project: { client }, run }: Work, snapshot: string): Promise<boolean> {
  crashPoint('before-commit');
  const reply = await client
    .call('commitRun', { params: { run }, body: { snapshot } })
    .catch(unless('snapshot_stale', 'plan_incomplete', 'unsettled', 'run_committed'));
  crashPoint('committed');
  // Guards share a run, so another may have been first.
  return (reply ?? (await client.call('getRun', { params: { run } }))).status === 'committed';
}

/** An unsettled effect that is known only by the name of a stage which is gone, and may just have been renamed. */
function strayEffectIn({ effects }: Plan, { project, guard, undoing }: Work): string | undefined {
  // Their manifests need not have the pipeline's other stages.
  if (guard || undoing) return undefined;
  const isStray = (key: string, stage: string) => key.startsWith(`${stage}:`) && !project.graph.stages.has(stage);
  return effects.find(({ key, stage, unsettled }) => unsettled && isStray(key, stage))?.key;
}

/** Keeps the jobs and deliveries of successive plans under way. */
class Crew {
  readonly #work: Work;
  readonly #agenda: Agenda;
  readonly #courier: Courier;
  #tasks = 0;
  #jobs = 0;
  #news = false;
  #wake = () => {};
  #stray: string | undefined;

  constructor(work: Work) {
    this.#work = work;
    this.#agenda = new Agenda(work.project.graph, work.guard?.stage);
    this.#courier = new Courier(work);
  }

  /** Returns the first look that was taken at rest and gave nothing to do. */
  async workUntilIdle() {
    const { signal, halt } = this.#work;
    try {
      while (!signal.aborted) {
        const [atRest, beganMs] = [this.#tasks === 0, performance.now()];
        this.#news = false;
        this.#agenda.beforeLook();
        const seen = await lookAndCount(this.#work);
        crashPoint('looked');
        if (signal.aborted) break;
        this.#agenda.adopt(seen);
        this.#stray = strayEffectIn(seen.plan, this.#work);
        this.#startJobs();
        for (const round of this.#courier.dispatch(seen.plan)) this.#track(round.then(() => true));
        if (atRest && this.#tasks === 0) return seen;
        await this.#rest(REST_PER_LOOK * (performance.now() - beganMs));
      }
    } catch (error) {
      halt(error);
    }
    await this.#until(() => false);
    throw signal.reason;
  }

  async #rest(ms: number): Promise<void> {
    let rested = false;
    const timer = setTimeout(() => {
      rested = true;
      this.#wake();
    }, ms);
    await this.#until(() => rested && this.#news);
    clearTimeout(timer);
  }

  /** Also ends when no task is left. */
  async #until(enough: () => boolean): Promise<void> {
    while (this.#tasks > 0 && !enough()) {
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  #track(task: Promise<boolean>): void {
    this.#tasks++;
    task
      .then((news) => {
        this.#news ||= news;
      }, this.#work.halt)
      .finally(() => {
        this.#tasks--;
        this.#startJobs();
        this.#wake();
      });
  }

  #startJobs(): void {
    const { signal, settings } = this.#work;
    while (this.#jobs < (settings.jobs ?? 1) && !signal.aborted) {
      const job = this.#agenda.take();
      if (!job) return;
      this.#jobs++;
      const task = this.#carryOut(job)
        .catch((error) => this.#fail(job, error))
        .then((outcome) => this.#agenda.done(job, outcome));
      this.#track(task.finally(() => this.#jobs--));
    }
  }

  /** Trouble with one stage's own files or tools stops that stage. Any other stops everything. */
  #fail({ stage }: Job, error: unknown): Outcome {
    if (!(error instanceof Problem) || !STAGE_FAULTS.includes(error.code)) throw error;
    this.#work.journal.note('failed', stage.name, `${error.message} ${error.hint}`);
    return 'left';
  }

  async #carryOut(job: Job): Promise<Outcome> {
    const work = this.#work;
    const { stage, planned, subject } = job;
    if (job.kind === 'run' && planned.effect?.due && this.#stray !== undefined) {
      const doubt = `${quote(this.#stray)}, whose stage has left the manifest, may have been this very effect.`;
      work.journal.note('held', stage.name, `The effect ${doubt} Settle that first.`);
      return 'left';
    }
    if (job.kind === 'run') return attemptStage(work, job);
    if (job.kind === 'extract') {
      const extraction = await (subject === undefined
        ? openOwedExtraction(work, stage.spec, planned)
        : work.project.client.call('getExtraction', { params: { run: work.run, extraction: subject } }));
      if (extraction) await extractSummary(work, stage.spec, extraction);
      return 'left';
    }
    if (subject === undefined) return 'left';
    const effect = await probeEffect(work, stage.spec, subject);
    const safe = effect.unsettled && effect.retry_safe && effect.key === planned.effect?.key;
    const retry = safe && job.clear && this.#agenda.claimRun(job);
    return retry ? attemptStage(work, { ...job, why: 'idempotent retry' }) : 'left';
  }
}
