// The effect that a stage declares: which key it has now, and whether it is due.
import { digestOf } from '../digest.js';
import type { Graph, StageNode } from '../graph.js';
import { type Ledger, named, type Reading, want } from '../ledger.js';
import { NAME_MAX_CHARS } from '../limits.js';
import type { Basis, EffectRecord } from '../records.js';
import { isComplete, type Work } from '../work.js';
import { isStartable, loadAwaited, recordedState } from './state.js';

export interface Declared {
  key: string;
  record?: EffectRecord;
  due: boolean;
  /** It is due only because its inputs were made again under the same work key, with no ruling. */
  rebuilt: boolean;
}

/** The `path` rows of the stage's inputs must be loaded. */
export function basisOf(ledger: Ledger, stage: StageNode, work: Work, chain: string, lineage?: string): Basis {
  const kinds = new Map(stage.inputs.map(({ key, kind }) => [key, kind]));
  const bytesOf = (...wanted: string[]) => work.inputs.filter(([path]) => wanted.includes(kinds.get(path) ?? ''));
  const made = bytesOf('produced').map(([path, bytes]) => {
    const { receipt, seen, ruled } = ledger.get('path', path) ?? {};
    const origin =
      receipt?.sha256 === bytes ? receipt.work : seen?.found?.sha256 === bytes ? seen.found.origin.work : bytes;
    return [origin, ruled ?? 0];
  });
  const inputs = bytesOf('source', 'produced');
  return {
    work: work.key,
    chain,
    recipe: digestOf({ recipe: stage.spec.recipe, params: work.parts?.params }),
    inputs: isComplete({ ...work, inputs }) ? digestOf(inputs.map(([, bytes]) => bytes)) : null,
    sources: digestOf(bytesOf('source').map(([, bytes]) => bytes)),
    made: digestOf(made),
    lineage,
  };
}

export const payloadOf = ({ recipe, inputs }: Basis) => ({ recipe, inputs });

function numberedKey(stage: string, number: number): string {
  const key = `${stage}:${number}`;
  return key.length <= NAME_MAX_CHARS
    ? key
    : `${stage.slice(0, 200).toWellFormed()}~${digestOf(stage).slice(0, 16)}:${number}`;
}

const keyOwners = new WeakMap<Graph, Map<string, StageNode>>();

/** The stage whose declared effect has this key, or a numbered one like it. */
export function ownerOf(graph: Graph, key: string): StageNode | undefined {
  const owners =
    keyOwners.get(graph) ??
    new Map(
      graph.order.flatMap((stage) => (stage.spec.effect?.key === undefined ? [] : [[stage.spec.effect.key, stage]])),
    );
  keyOwners.set(graph, owners);
  const numbered = graph.stages.get(/^(.*):\d+$/.exec(key)?.[1] ?? '');
  return owners.get(key) ?? (numbered?.spec.effect && numbered.spec.effect.key === undefined ? numbered : undefined);
}

/** Where a stage's effect would next be recorded. */
export function upcomingKey(ledger: Ledger, { name, spec }: StageNode): string {
  return spec.effect?.key ?? numberedKey(name, (ledger.get('stage', name)?.delivered?.count ?? 0) + 1);
}

/** Loads what `declaredEffect` reads. The stages' own rows must be loaded. */
export function* loadDeclared(ledger: Ledger, stages: readonly StageNode[]): Reading<void> {
  const keys = stages.flatMap((stage) =>
    [upcomingKey(ledger, stage), ledger.get('stage', stage.name)?.delivered?.key ?? []].flat(),
  );
  yield want('effect', keys);
  yield* loadAwaited(keys.map((key) => ledger.get('effect', key)));
}

export function declaredEffect(ledger: Ledger, stage: StageNode, basis: Basis): Declared {
  const key = upcomingKey(ledger, stage);
  const upcoming = ledger.get('effect', key);
  const standing = (record: EffectRecord): Declared => ({
    key: record.key,
    record,
    due: isStartable(recordedState(record)),
    rebuilt: false,
  });
  if (upcoming && !isStartable(recordedState(upcoming))) return standing(upcoming);

  const lastKey = ledger.get('stage', stage.name)?.delivered?.key;
  if (stage.spec.effect?.key !== undefined || lastKey === undefined)
    return { key, record: upcoming, due: true, rebuilt: false };
  const last = named(ledger, 'effect', lastKey);
  if (recordedState(last) !== 'delivered') return standing(last);

  // What was unknown at the last delivery is no reason to send again.
  const was = last.basis ?? { ...basis, chain: last.chain };
  const renewed = was.recipe !== basis.recipe || (stage.spec.fresh === true && was.chain !== basis.chain);
  const sameInputs = was.inputs === null || was.inputs === basis.inputs;
  if (!renewed && sameInputs) return standing(last);
  const sameLineage = was.made === basis.made || (was.lineage !== undefined && was.lineage === basis.lineage);
  return { key, record: upcoming, due: true, rebuilt: !renewed && was.sources === basis.sources && sameLineage };
}
