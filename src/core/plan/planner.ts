// Walks the stages in running order, applying the three tables to a listing and the ledger.
import type { PlanHead, PlannedArtifact, PlannedStage, Production } from '../../contract/plan.js';
import { type Address, sha256 } from '../digest.js';
import { loadDeclared } from '../effects/declared.js';
import { loadAwaited } from '../effects/state.js';
import type { Graph, StageNode } from '../graph.js';
import { attemptStatus, isLive, mayBeWorking, unfinishedAttempt, unfinishedId } from '../leases.js';
import { each, type Ledger, type Reading, want } from '../ledger.js';
import { SLICE_ENTRIES } from '../limits.js';
import type { Listing } from '../listing.js';
import { type Found, Look, type StageLook, sha256Of } from '../look.js';
import type { AttemptRecord, EffectRecord, ExtractionRecord } from '../records.js';
import { recordSightings } from '../sighting.js';
import { addressOf, isComplete, keepWork, tallyKey } from '../work.js';
import { leftoverAdvice, STAGE_ADVICE } from './advice.js';
import { batchesOf } from './batches.js';
import { Deliveries } from './deliveries.js';
import { stageFacts } from './facts.js';
import { planHead } from './head.js';
import { unreceiptedSources } from './leftovers.js';
import { judgeProduction } from './production.js';
import { judgeStage } from './stage.js';
import { stageEffect } from './stage-effect.js';

interface Situation {
  graph: Graph;
  listing: Listing;
  run: { id: string; chain: string; copyRefused?: string[] };
  asOf?: number;
  frozen: boolean;
  /** The time of a restore that nobody has reviewed yet. */
  restore?: number;
  /** The pipeline's open effects and extractions, and the effects of the run's chain. */
  effects: EffectRecord[];
  extractions: ExtractionRecord[];
}

export interface Planned {
  head: PlanHead;
  /** In the manifest's order. */
  artifacts: PlannedArtifact[];
  /** Effects to store with the snapshot. What it saw of the files has been put in the ledger. */
  notes: EffectRecord[];
}

/** What a stage passes on to those that depend on it, for itself and all that it depends on. */
interface Legacy {
  skipped: boolean;
  pending?: string;
  undelivered: boolean;
  earlier: number;
  ruled: number;
}

export function* plan(ledger: Ledger, situation: Situation): Reading<Planned> {
  const { graph, listing, run, asOf } = situation;
  const look = yield* Look.at(ledger, graph.order, { listing, chain: run.chain, asOf });
  const planner = new Planner(ledger, look, situation);
  yield* planner.load();
  let sinceTurn = 0;
  for (const stageLook of look.stages.values()) {
    yield* planner.judge(stageLook);
    sinceTurn += 4 + stageLook.inputs.length + stageLook.outputs.length;
    if (sinceTurn < SLICE_ENTRIES) continue;
    sinceTurn = 0;
    yield;
  }
  return yield* planner.finish();
}

class Planner {
  private readonly addresses = new Map<StageNode, Address | null>();
  private readonly legacies = new Map<StageNode, Legacy>();
  /** By the stage's place in the manifest. */
  private readonly stages: PlannedStage[];
  private readonly artifacts: PlannedArtifact[][];
  private readonly declared: { key: string; stage: string; record?: EffectRecord }[] = [];
  private readonly notes: EffectRecord[] = [];
  private readonly deliveries: Deliveries;

  constructor(
    private readonly ledger: Ledger,
    private readonly look: Look,
    private readonly situation: Situation,
  ) {
    this.stages = new Array(situation.graph.order.length);
    this.artifacts = new Array(situation.graph.order.length);
    this.deliveries = new Deliveries(situation.graph, (stage) => this.addresses.get(stage) ?? null);
  }

  *load(): Reading<void> {
    const { ledger, look } = this;
    const { graph, listing, effects } = this.situation;
    const writers = new Set<string>();
    yield* each(look.stages.values(), (stageLook) => {
      const { stage, work, inputs } = stageLook;
      for (const { attempt } of unreceiptedSources(ledger, stageLook)) writers.add(attempt);
      const sources = inputs.filter((_, index) => stage.inputs[index]?.kind !== 'produced').map(sha256Of);
      const upstream = stage.upstream.map((above) => this.addresses.get(above) ?? null);
      this.addresses.set(stage, addressOf(work.definition, sources, upstream));
    });
    yield want('attempt', writers);
    yield want('stage', graph.stages.keys());
    const known = [...look.stages.values()].filter(({ stage }) => ledger.get('stage', stage.name));
    yield want(
      'attempt',
      known.flatMap(({ stage }) => unfinishedId(ledger.get('stage', stage.name))),
    );
    yield want(
      'tally',
      known.map(({ stage, work }) => tallyKey(stage.name, work.key)),
    );
    yield* loadDeclared(
      ledger,
      graph.order.filter(({ spec }) => spec.effect),
    );
    yield* loadAwaited(effects);
    yield* this.deliveries.load(ledger, listing);
  }

  *judge(stageLook: StageLook): Reading<void> {
    const { ledger, look } = this;
    const { graph, run, frozen, restore } = this.situation;
    const { stage, work } = stageLook;
    const row = ledger.get('stage', stage.name);
    const tally = row && ledger.get('tally', tallyKey(stage.name, work.key));
    const attempt = unfinishedAttempt(ledger, row);
    const above = this.inheritance(stage);
    const facts = stageFacts(look, graph, stageLook, {
      liveAttempt: attempt && isLive(attempt, ledger.now) ? attempt.id : undefined,
      tries: tally?.tries ?? 0,
      pending: above.pending,
    });
    yield* recordSightings(ledger, stageLook, { writer: this.writerOf(attempt) });

    const legacy = { ...above };
    const artifacts: PlannedArtifact[] = [];
    const outputs = new Set<Production['action']>();
    yield* each(stage.outputs, (artifact) => {
      const judged = judgeProduction(artifact, stageLook.outputs[artifacts.length] as Found, facts);
      const { production, receipt, displaced } = judged;
      const deliveries = this.deliveries.judge(artifact, judged);
      const lost = displaced && !this.deliveries.anyLists(artifact, displaced) ? displaced.sha256 : undefined;
      artifacts.push({
        path: artifact.output.path,
        stage: stage.name,
        production,
        deliveries,
        record: { receipt, lost },
      });
      outputs.add(production.action);
      if (production.action !== 'keep') legacy.pending ??= stage.name;
      legacy.undelivered ||= deliveries.some(({ action }) => action !== 'none');
      legacy.earlier = Math.max(legacy.earlier, judged.earlier ?? 0);
      legacy.ruled = Math.max(legacy.ruled, ledger.get('path', artifact.key)?.ruled ?? 0);
    });

    const complete = isComplete(work);
    if (complete) keepWork(ledger, work);
    const waiting = !above.skipped
      ? 'upstream_pending'
      : outputs.has('inspect') || (!complete && (stage.spec.effect || outputs.size === 0))
        ? 'look_needed'
        : stage.spec.effect && above.undelivered
          ? 'delivery_pending'
          : undefined;
    const effect =
      stage.spec.effect &&
      stageEffect(ledger, stageLook, {
        run,
        restore,
        lineage: sha256(JSON.stringify([stage.upstream.map((each) => this.addresses.get(each)).sort(), above.ruled])),
        earlier: legacy.earlier,
        ready: !waiting && !facts.liveAttempt,
      });
    if (effect) {
      this.declared.push({ key: effect.key, stage: stage.name, record: effect.record });
      this.notes.push(...effect.notes);
    }

    const [action, reason] = judgeStage(ledger, { facts, row, tally, outputs, waiting, effect, frozen });
    this.legacies.set(stage, { ...legacy, skipped: action === 'skip' });
    this.artifacts[stage.index] = artifacts;
    this.stages[stage.index] = {
      name: stage.name,
      definition: work.definition,
      address: this.addresses.get(stage) ?? null,
      work_key: complete ? work.key : null,
      action,
      reason,
      next: leftoverAdvice(reason, facts.leftover) ?? STAGE_ADVICE[reason],
      depends_on: stage.upstream.map(({ name }) => name),
      tries: facts.tries,
      attempt: attempt && {
        id: attempt.id,
        run: attempt.run,
        worker: attempt.worker,
        status: attemptStatus(attempt, ledger.now),
      },
      effect: effect?.view,
    };
  }

  *finish(): Reading<Planned> {
    const { graph, run, effects, extractions } = this.situation;
    const artifacts = this.artifacts.flat();
    yield* this.deliveries.findCopies(artifacts, run.copyRefused ?? []);
    const batches = yield* batchesOf(graph.order, ({ index }) => this.artifacts[index] ?? []);
    const recorded = effects.map((record) => ({ key: record.key, stage: record.stage, record }));
    const parts = { stages: this.stages, artifacts, batches, extractions, effects: [...recorded, ...this.declared] };
    return { head: yield* planHead(this.ledger, parts), artifacts, notes: this.notes };
  }

  /** The attempt whose writes the listing may have missed. One that began before the last event may predate a stop. */
  private writerOf(attempt: AttemptRecord | undefined): string | undefined {
    const current = (this.situation.asOf ?? this.ledger.next) >= this.ledger.next - 1;
    return attempt && (current ? mayBeWorking(attempt) : !attempt.finished) ? attempt.id : undefined;
  }

  private inheritance(stage: StageNode): Legacy {
    const all: Legacy = { skipped: true, pending: undefined, undelivered: false, earlier: 0, ruled: 0 };
    for (const above of stage.upstream) {
      const legacy = this.legacies.get(above) as Legacy;
      all.skipped &&= legacy.skipped;
      all.pending ??= legacy.pending;
      all.undelivered ||= legacy.undelivered;
      all.earlier = Math.max(all.earlier, legacy.earlier);
      all.ruled = Math.max(all.ruled, legacy.ruled);
    }
    return all;
  }
}
