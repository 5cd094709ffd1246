import type { Manifest, Output, Stage } from '../contract/manifest.js';
import { ARTIFACTS_MAX, ERRORS_MAX, INPUTS_MAX } from './limits.js';
import { stageFaults } from './manifest-faults.js';
import { foldersAbove, isFolder, pathKey } from './paths.js';
import { type Fault, Problem, quote, refusal } from './problem.js';
import { didYouMean } from './suggest.js';

export interface Artifact {
  /** Its path in the form that is compared. */
  key: string;
  output: Output;
  stage: StageNode;
}

export interface Input {
  key: string;
  /** A `source` or `code` file comes from outside the pipeline. A `produced` one is, holds or lies in an output. */
  kind: 'source' | 'code' | 'produced';
}

export interface StageNode {
  name: string;
  spec: Stage;
  index: number;
  /** Its `inputs`, its `code` and the outputs of its `needs`, each once. */
  inputs: Input[];
  outputs: Artifact[];
  upstream: StageNode[];
}

/** A manifest that has been checked, with its dependencies worked out. */
export interface Graph {
  manifest: Manifest;
  /** In the manifest's order. */
  stages: Map<string, StageNode>;
  /** Every stage after those that it depends on. */
  order: StageNode[];
  /** In the manifest's order. */
  artifacts: Map<string, Artifact>;
}

type Report = (pointer: string, detail: string) => void;

/** Refuses, by cause, a manifest that fits the schema and still cannot be planned. */
export function compileManifest(manifest: Manifest): Graph {
  const count = manifest.stages.reduce((total, stage) => total + (stage.outputs?.length ?? 0), 0);
  if (count > ARTIFACTS_MAX) {
    throw new Problem('limit_exceeded', `The manifest has ${count} outputs. The limit is ${ARTIFACTS_MAX}.`);
  }
  const faults: Fault[] = [];
  const report: Report = (pointer, detail) => {
    if (faults.push({ pointer, detail }) >= ERRORS_MAX) throw refusal('invalid_manifest', faults);
  };
  const graph: Graph = { manifest, stages: new Map(), order: [], artifacts: new Map() };
  collect(graph, report);
  reportOverlaps(graph, report);
  link(graph, report);
  reportInputCollisions(graph, report);
  for (const stage of graph.stages.values()) {
    stageFaults(stage, manifest, (pointer, detail) => report(`/stages/${stage.index}${pointer}`, detail));
  }
  if (faults.length === 0) sort(graph, report);
  if (faults.length > 0) throw refusal('invalid_manifest', faults);
  return graph;
}

/** Where an output's deliveries go, before `{address}` is filled in. */
export const deliveryTemplates = ({ output }: Artifact): { destination: string; key: string }[] =>
  (output.deliver ?? []).map(({ destination, key }) => ({ destination, key: pathKey(key ?? output.path) }));

/** The stages that depend on `stage`, directly or not, in running order. */
export function dependantsOf(graph: Graph, stage: StageNode): StageNode[] {
  const reached = new Set([stage]);
  for (const each of graph.order) if (each.upstream.some((above) => reached.has(above))) reached.add(each);
  return [...reached].slice(1);
}

const pointerTo = ({ stage, output }: Artifact) =>
  `/stages/${stage.index}/outputs/${stage.spec.outputs?.indexOf(output)}`;

function collect({ manifest, stages, artifacts }: Graph, report: Report): void {
  for (const [index, spec] of manifest.stages.entries()) {
    if (stages.has(spec.name)) {
      report(`/stages/${index}/name`, `Two stages are named ${quote(spec.name)}.`);
      continue;
    }
    const stage: StageNode = { name: spec.name, spec, index, inputs: [], outputs: [], upstream: [] };
    stages.set(stage.name, stage);
    for (const output of spec.outputs ?? []) {
      const artifact = { key: pathKey(output.path), output, stage };
      const first = artifacts.get(artifact.key);
      stage.outputs.push(artifact);
      if (!first) artifacts.set(artifact.key, artifact);
      else if (first.output.path !== output.path) report(`${pointerTo(artifact)}/path`, collision(first, artifact));
      else {
        const makers = `by ${quote(first.stage.name)} and by ${quote(stage.name)}`;
        report(`${pointerTo(artifact)}/path`, `The output ${quote(output.path)} is declared twice: ${makers}.`);
      }
    }
  }
}

const collision = (a: Artifact, b: Artifact) =>
  `The outputs ${quote(a.output.path)} and ${quote(b.output.path)} collide: they differ only by letter case, ` +
  'Unicode normalisation or a trailing "/", and some file systems hold them as one.';

/** Two outputs must not be one file, and two deliveries or effects must not share a key. */
function reportOverlaps({ manifest, stages, artifacts }: Graph, report: Report): void {
  const folded = new Map<string, Artifact>();
  const targets = new Map<string, Artifact>();
  const hasFolders = [...artifacts.keys()].some(isFolder);
  for (const artifact of artifacts.values()) {
    const fold = (isFolder(artifact.key) ? artifact.key.slice(0, -1) : artifact.key).toLowerCase();
    const twin = folded.get(fold);
    if (twin) report(`${pointerTo(artifact)}/path`, collision(twin, artifact));
    folded.set(fold, artifact);

    const outer = hasFolders && foldersAbove(artifact.key).find((folder) => artifacts.has(folder));
    if (outer)
      report(
        `${pointerTo(artifact)}/path`,
        `The output ${quote(artifact.key)} lies inside the output ${quote(outer)}.`,
      );

    for (const [index, { destination, key }] of deliveryTemplates(artifact).entries()) {
      const owner = key.includes('{address}') ? artifact.stage.name : '';
      const target = `${manifest.destinations?.[destination]}\n${owner}\n${key}`;
      const rival = targets.get(target);
      if (rival) {
        const both = `${quote(rival.output.path)} and ${quote(artifact.output.path)}`;
        report(
          `${pointerTo(artifact)}/deliver/${index}`,
          `${both} are both delivered to ${quote(key)} at ${quote(destination)}.`,
        );
      }
      targets.set(target, artifact);
    }
  }
  const effectKeys = new Set<string>();
  for (const { spec, index } of stages.values()) {
    const key = spec.effect?.key;
    if (key === undefined) continue;
    if (effectKeys.has(key)) report(`/stages/${index}/effect/key`, `Two effects have the key ${quote(key)}.`);
    effectKeys.add(key);
  }
}

/** An input that differs from another path only by letter case is that path on some file systems, and not on others. */
function reportInputCollisions({ stages, artifacts }: Graph, report: Report): void {
  const spellings = new Map<string, string>();
  const meet = (key: string, index: number) => {
    const twin = spellings.get(key.toLowerCase()) ?? key;
    if (twin !== key)
      report(
        `/stages/${index}`,
        `The paths ${quote(twin)} and ${quote(key)} collide: they differ only by letter case.`,
      );
  };
  for (const { inputs, index } of stages.values()) {
    for (const { key } of inputs) {
      if (artifacts.has(key)) continue;
      meet(key, index);
      spellings.set(key.toLowerCase(), key);
    }
  }
  for (const { key, stage } of spellings.size > 0 ? artifacts.values() : []) meet(key, stage.index);
}

/** Finds the stages that make a path: as that very output, as a folder around it, or as files inside it. */
function makerIndex(artifacts: Graph['artifacts']): (key: string) => Iterable<StageNode> {
  let within: Map<string, Set<StageNode>> | undefined;
  const indexFolders = () => {
    const index = new Map<string, Set<StageNode>>();
    for (const { key, stage } of artifacts.values()) {
      for (const folder of foldersAbove(key)) index.set(folder, (index.get(folder) ?? new Set()).add(stage));
    }
    return index;
  };
  return (key) => {
    const made =
      artifacts.get(key) ??
      foldersAbove(key)
        .map((folder) => artifacts.get(folder))
        .find(Boolean);
    if (made) return [made.stage];
    if (!isFolder(key)) return [];
    within ??= indexFolders();
    return within.get(key) ?? [];
  };
}

function link({ stages, artifacts }: Graph, report: Report): void {
  const makersOf = makerIndex(artifacts);
  let total = 0;
  for (const stage of stages.values()) {
    const inputs = new Map<string, Input>();
    const upstream = new Set<StageNode>();
    for (const [field, kind] of [
      ['code', 'code'],
      ['inputs', 'source'],
    ] as const) {
      for (const [index, path] of (stage.spec[field] ?? []).entries()) {
        const key = pathKey(path);
        const makers = [...makersOf(key)];
        for (const maker of makers) upstream.add(maker);
        inputs.set(key, { key, kind: makers.length > 0 ? 'produced' : kind });
        if (artifacts.has(`${key}/`)) {
          report(
            `/stages/${stage.index}/${field}/${index}`,
            `The input ${quote(path)} is a folder that a stage makes. End it with "/".`,
          );
        }
      }
    }
    for (const [index, name] of (stage.spec.needs ?? []).entries()) {
      const needed = stages.get(name);
      if (!needed) {
        const detail = `The stage ${quote(stage.name)} needs ${quote(name)}, which is not a stage.`;
        report(`/stages/${stage.index}/needs/${index}`, detail + didYouMean(name, stages.keys()));
        continue;
      }
      upstream.add(needed);
      for (const { key } of needed.outputs) inputs.set(key, { key, kind: 'produced' });
    }
    stage.inputs = [...inputs.values()];
    stage.upstream = [...upstream];
    total += inputs.size + upstream.size;
    if (total > INPUTS_MAX) {
      throw new Problem('limit_exceeded', `The stages have more than ${INPUTS_MAX} inputs and dependencies in all.`);
    }
  }
}

/** Depth first, without recursion: a chain can be 20,000 stages long. */
function sort({ stages, order }: Graph, report: Report): void {
  const state = new Map<StageNode, 'entered' | 'done'>();
  for (const root of stages.values()) {
    const trail = state.has(root) ? [] : [{ stage: root, next: 0 }];
    for (let top = trail.at(-1); top; top = trail.at(-1)) {
      state.set(top.stage, 'entered');
      const above = top.stage.upstream[top.next++];
      if (!above) {
        state.set(top.stage, 'done');
        order.push(top.stage);
        trail.pop();
      } else if (state.get(above) === 'entered') {
        const cycle = trail
          .slice(trail.findIndex(({ stage }) => stage === above))
          .map(({ stage }) => quote(stage.name));
        const shown = cycle.length > 10 ? [...cycle.slice(0, 10), '…'] : cycle;
        report(`/stages/${above.index}`, `The stages form a cycle: ${[...shown, cycle[0]].join(' depends on ')}.`);
        return;
      } else if (!state.has(above)) {
        trail.push({ stage: above, next: 0 });
      }
    }
  }
}
