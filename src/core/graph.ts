import type { Manifest, Output, Stage } from '../contract/manifest.js';
import { ARTIFACTS_MAX, ERRORS_MAX, INPUTS_MAX } from './limits.js';
import { type Report, stageFaults } from './manifest-faults.js';
import { reportInputCollisions, reportOverlaps, reportTwins } from './manifest-overlaps.js';
import { foldersAbove, isFolder, pathKey } from './paths.js';
import { type Fault, Problem, quote, refusal } from './problem.js';
import { didYouMean } from './suggest.js';

export interface Artifact {
  /** Its path in the form that is compared. */
  key: string;
  output: Output;
  stage: StageNode;
}

interface Input {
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

/** A mistaken name is answered with this many of the right ones. */
const STAGES_OFFERED = 5;

export function stageNamed({ stages }: Graph, name: string): StageNode {
  const stage = stages.get(name);
  if (stage) return stage;
  const detail = `The manifest has no stage ${quote(name)}.${didYouMean(name, stages.keys())}`;
  const offered = [...stages.keys()].slice(0, STAGES_OFFERED).join(', ');
  throw new Problem('invalid_request', detail, {
    hint: `Choose from: ${offered}${stages.size > STAGES_OFFERED ? ` and ${stages.size - STAGES_OFFERED} more` : ''}.`,
    errors: [{ pointer: '/stage', detail }],
  });
}

/** The stages that depend on `stage`, directly or not, in running order. */
export function dependantsOf(graph: Graph, stage: StageNode): StageNode[] {
  const reached = new Set([stage]);
  for (const each of graph.order) if (each.upstream.some((above) => reached.has(above))) reached.add(each);
  return [...reached].slice(1);
}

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
      if (first) reportTwins(first, artifact, report);
      else artifacts.set(artifact.key, artifact);
    }
  }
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
