// What a release receipt says, and what importing one tells a ledger about effects.
import type { Release } from '../contract/evidence.js';
import type { PlannedArtifact } from '../contract/plan.js';
import { byteDigest } from './digest.js';
import { basisOf } from './effects/declared.js';
import { addEvidence } from './effects/evidence.js';
import { bindRequest, declaredOptions, newEffect } from './effects/request.js';
import { recordedState } from './effects/state.js';
import type { Graph } from './graph.js';
import { type Ledger, load, named, type Reading, want } from './ledger.js';
import { compareText, pathKey } from './paths.js';
import { quote } from './problem.js';
import type { Source } from './reconcile.js';
import type { EffectRecord, RunRecord } from './records.js';
import { define, workOf } from './work.js';

/** `recent` are the effects of the run's chain. A declared effect may have been delivered by an earlier one. */
export function* releaseHead(
  ledger: Ledger,
  { stages }: Source,
  recent: readonly EffectRecord[],
): Reading<Pick<Release, 'stages' | 'effects'>> {
  const declared = stages.flatMap(({ effect }) => effect?.key ?? []);
  yield want('effect', declared);
  yield want(
    'work',
    stages.flatMap(({ work_key }) => work_key ?? []),
  );
  const effects = new Set([...recent, ...declared.flatMap((key) => ledger.get('effect', key) ?? [])]);
  return {
    stages: stages.map(({ name, definition, work_key }) => {
      const inputs = named(ledger, 'work', work_key ?? '').inputs as [string, string][];
      return { name, definition, inputs: Object.fromEntries(inputs) };
    }),
    effects: [...effects]
      .filter((effect) => recordedState(effect) === 'delivered')
      .sort((a, b) => a.rank - b.rank || compareText(a.key, b.key))
      .map(({ key, stage, options }) => ({ key, stage, kind: options.kind })),
  };
}

export function releaseArtifact(
  { manifest }: Graph,
  { path, stage, production, deliveries }: PlannedArtifact,
): Release['artifacts'][number] {
  const { sha256 = '', size, measured } = production.evidence;
  const sent = deliveries.map(({ destination, key, evidence: { generation } }) => ({
    destination,
    location: manifest.destinations?.[destination] ?? '',
    key,
    generation,
  }));
  return { path, stage, sha256, size, measured, deliveries: sent };
}

interface Import {
  graph: Graph;
  run: RunRecord;
  release: Release;
  effect: Release['effects'][number];
  principal: string;
}

/** Records an effect of a release as delivered. False if the ledger has first-hand knowledge of it. */
export function* importEffect(
  ledger: Ledger,
  { graph, run, release, effect: { key, stage: name, kind }, principal }: Import,
): Reading<boolean> {
  const known = yield* load(ledger, 'effect', key);
  if (known?.tries.some(({ attempt, outcome }) => attempt !== undefined || outcome !== 'unknown')) return false;

  const stage = graph.stages.get(name);
  const then = new Map(
    Object.entries(release.stages.find((each) => each.name === name)?.inputs ?? {}).map(([path, hex]) => [
      pathKey(path),
      byteDigest(hex),
    ]),
  );
  yield want('path', stage?.inputs.map((input) => input.key) ?? []);
  const work =
    stage &&
    workOf(
      define(stage, run.chain),
      stage.inputs.map((input) => [input.key, then.get(input.key) ?? null]),
    );
  const basis = work && stage.spec.effect && basisOf(ledger, stage, work, run.chain);
  const options = (stage && declaredOptions(stage.spec)) ?? { kind };
  const record = known ?? newEffect(ledger, { key, stage: name, run, options, request: bindRequest(null, {}, false) });
  const proof = `The release receipt of the run ${quote(release.run)}.`;
  yield* addEvidence(
    ledger,
    { ...record, basis },
    { outcome: 'delivered', source: 'operator', proof, principal, observedAt: ledger.now },
  );

  // The numbering goes on from the release's, so that no later delivery takes a key that was already used.
  const row = named(ledger, 'stage', name);
  const number = key.startsWith(`${name}:`) ? Number(/^\d{1,9}$/.exec(key.slice(name.length + 1))?.[0] ?? 0) : 0;
  if (row.delivered && number > row.delivered.count)
    ledger.put('stage', name, { ...row, delivered: { count: number, key } });
  return true;
}
