import type { FileEntry } from '../../contract/evidence.js';
import type { PlannedArtifact, PlannedStage } from '../../contract/plan.js';
import type { Graph, StageNode } from '../../core/graph.js';
import { pathKey } from '../../core/paths.js';
import type { Look } from '../project/look.js';
import { spoken } from '../render/words.js';
import { digestsOf } from './shelter.js';
import { keptUnfinished } from './summary.js';

/** A stage whose plan has gone stale this often is being raced, and is left for another invocation. */
const STALE_MAX = 4;

/** What one plan asks of one stage. */
export interface Job {
  kind: 'run' | 'settle' | 'extract';
  stage: StageNode;
  planned: PlannedStage;
  /** The outputs to make. */
  needed: string[];
  why: string;
  /** The key of the effect to settle, or the id of the extraction to finish if one is open. */
  subject?: string;
  /** Whether nothing but its unsettled effect keeps it from running. */
  clear: boolean;
  /** The plan's position, and the bytes that it was made from. */
  position: number;
  digests: ReadonlyMap<string, string | undefined>;
}

/** `stale`: nothing was done, and a new plan may ask again. `left`: this invocation is through with it. */
export type Outcome = 'stale' | 'left' | { made: FileEntry[] };

/**
 * Which jobs of the latest plan can start. A plan that says `produce` of all a stage's outputs has decided that stage
 * too, so it follows as soon as those above it succeed, and a long chain of missing outputs needs only one plan.
 */
export class Agenda {
  readonly #graph: Graph;
  readonly #only: string | undefined;
  readonly #dependants = new Map<StageNode, StageNode[]>();
  readonly #begun = new Set<string>();
  readonly #active = new Set<string>();
  readonly #stale = new Map<string, number>();
  /** Successes that the plan being made may not know of. */
  #unseen: { stage: StageNode; made: FileEntry[] }[] = [];
  #digests = new Map<string, string | undefined>();
  #waiting = new Map<StageNode, { job: Job; on: Set<string> }>();
  #ready: Job[] = [];

  constructor(graph: Graph, only?: string) {
    this.#graph = graph;
    this.#only = only;
    for (const stage of graph.order) this.#dependants.set(stage, []);
    for (const stage of graph.order) for (const above of stage.upstream) this.#dependants.get(above)?.push(stage);
  }

  beforeLook(): void {
    this.#unseen = [];
  }

  adopt({ plan, survey }: Look): void {
    this.#digests = digestsOf(survey.files);
    this.#waiting = new Map();
    this.#ready = [];
    const stages = new Map(plan.stages.map((each) => [each.name, each]));
    const outputs = new Map(plan.stages.map(({ name }): [string, PlannedArtifact[]] => [name, []]));
    for (const artifact of plan.artifacts) outputs.get(artifact.stage)?.push(artifact);
    const subjects: Partial<Record<Job['kind'], Map<string, string>>> = {
      settle: new Map(plan.effects.filter(({ unsettled }) => unsettled).map(({ stage, key }) => [stage, key])),
      extract: new Map(plan.extractions.map(({ stage, id }) => [stage, id])),
    };
    const undelivered = (name: string) =>
      outputs.get(name)?.some(({ deliveries }) => deliveries.some(({ action }) => action !== 'none'));

    const withJobs = new Set<string>();
    const isPending = (name: string) =>
      stages.get(name)?.action !== 'skip' || this.#active.has(name) || withJobs.has(name);

    for (const stage of this.#graph.order) {
      const planned = stages.get(stage.name);
      if (!planned || (this.#only ?? stage.name) !== stage.name || this.#active.has(stage.name)) continue;
      const own = outputs.get(stage.name) ?? [];
      const needed = own.filter(({ production }) => production.action === 'produce');
      const kind = kindOf(stage, planned, own.length > 0 && needed.length === own.length);
      if (!kind || this.#begun.has(idOf(kind, stage))) continue;
      withJobs.add(stage.name);
      const on = planned.depends_on.filter(isPending);
      const decided = own.every(({ production }) => production.action === 'keep' || production.action === 'produce');
      const job: Job = {
        kind,
        stage,
        planned,
        needed: needed.map(({ path }) => path),
        why: spoken(needed[0]?.production.reason ?? planned.reason),
        subject: subjects[kind]?.get(stage.name),
        clear: decided && on.length === 0 && !planned.depends_on.some(undelivered),
        position: plan.position,
        digests: this.#digests,
      };
      if (kind === 'run' && on.length > 0) this.#waiting.set(stage, { job, on: new Set(on) });
      else this.#ready.push(job);
    }
    // Taken from the end, so that a stage's followers come before its siblings and results ship early.
    this.#ready.reverse();
    for (const { stage, made } of this.#unseen) this.#release(stage, made);
  }

  take(): Job | undefined {
    const job = this.#ready.pop();
    if (!job) return undefined;
    this.#begun.add(idOf(job.kind, job.stage));
    this.#active.add(job.stage.name);
    return job;
  }

  /** For a job that goes on to run its stage. False if the stage has run in this invocation already. */
  claimRun({ stage }: Job): boolean {
    const id = idOf('run', stage);
    return !this.#begun.has(id) && Boolean(this.#begun.add(id));
  }

  /** Returns whether a new plan could now hold something more to do. */
  done({ kind, stage }: Job, outcome: Outcome): boolean {
    this.#active.delete(stage.name);
    if (outcome === 'stale') {
      const count = (this.#stale.get(stage.name) ?? 0) + 1;
      this.#stale.set(stage.name, count);
      if (count < STALE_MAX) this.#begun.delete(idOf(kind, stage));
    }
    if (typeof outcome === 'string') return true;
    this.#unseen.push({ stage, made: outcome.made });
    const followed = this.#dependants.get(stage)?.every((each) => this.#waiting.has(each));
    this.#release(stage, outcome.made);
    return !followed || stage.outputs.some(({ output }) => output.deliver?.length);
  }

  #release(stage: StageNode, made: readonly FileEntry[]): void {
    const own = new Set(stage.outputs.map(({ key }) => key));
    for (const { path, sha256 } of made) if (own.has(pathKey(path))) this.#digests.set(pathKey(path), sha256);
    for (const below of this.#dependants.get(stage)?.toReversed() ?? []) {
      const waiting = this.#waiting.get(below);
      if (!waiting?.on.delete(stage.name) || waiting.on.size > 0) continue;
      this.#waiting.delete(below);
      this.#ready.push(waiting.job);
    }
  }
}

const idOf = (kind: Job['kind'], { name }: StageNode) => `${kind} ${name}`;

function kindOf({ spec }: StageNode, planned: PlannedStage, allNeeded: boolean): Job['kind'] | undefined {
  const { action, reason } = planned;
  if (action === 'run' || (reason === 'upstream_pending' && allNeeded && !spec.effect)) return 'run';
  if (reason === 'effect_unsettled' && (spec.effect?.probe || spec.effect?.idempotent)) return 'settle';
  return spec.summary && (reason === 'extraction_unsettled' || keptUnfinished(planned)) ? 'extract' : undefined;
}
