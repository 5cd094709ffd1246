import { relative, resolve } from 'node:path';
import { INPUTS_MAX } from '../../core/limits.js';
import { pathKey } from '../../core/paths.js';
import { Problem } from '../../core/problem.js';
import { isFolderLocation, parseLocation } from '../destinations/location.js';
import { faultAt, pointerTo } from './faults.js';
import { indexOutputs, matchesNothing, repeatStages } from './foreach.js';
import type { Globber } from './glob.js';
import { sortPaths } from './outputs.js';
import type { Scope } from './params.js';
import type { ManifestFile } from './schema.js';
import { scriptsOf } from './scripts.js';
import type { Instance } from './stage.js';
import { Template } from './template.js';

type ListField = 'inputs' | 'code' | 'needs';
/** For each entry of an expanded list, its position in the list as written. */
type Origins = Partial<Record<string, number[]>>;

export interface Expansion {
  /** Not yet validated: a value may have made a bad path, or no number. */
  manifest: unknown;
  /** Maps a pointer into `manifest` to the place in the file that it came from. */
  origin(pointer: string): string;
}

/** Fills in parameters, repeats `foreach` stages, matches globs and adds scripts to `code`. */
export async function expand(file: ManifestFile, params: Scope, root: string): Promise<Expansion> {
  const template = new Template(params);
  const destinations = file.destinations && fillDestinations(file.destinations, template);
  let disk: Globber | undefined;
  const globber = async () => {
    const folders = Object.values(destinations ?? {}).filter(isFolderLocation);
    const copies = folders.map((folder) => `${relative(root, resolve(root, folder))}/`);
    disk ??= new (await import('./glob.js')).Globber(root, copies);
    return disk;
  };

  const groups = await repeatStages(file.stages, params, globber);
  const instances = groups.flat();
  const declared = indexOutputs(instances);
  const repeated = new Map<string, string[]>();
  for (const [index, { name, foreach }] of file.stages.entries()) {
    if (foreach) repeated.set(template.text(name), groups[index]?.map(({ stage }) => stage.name) ?? []);
  }
  const hasGlob = instances.some(({ inputs = [], code = [] }) => [...inputs, ...code].some((each) => 'glob' in each));
  if (hasGlob) await globber();

  function pathsOf(instance: Instance, field: 'inputs' | 'code'): string[][] | undefined {
    return instance[field]?.map((pattern, n) => {
      if ('path' in pattern) return [pattern.path];
      const pointer = `/stages/${instance.index}/${field}/${n}`;
      const { sources = [], outputs = [], folders = [] } = disk?.match(pattern.glob, declared, pointer) ?? {};
      const made = [...outputs, ...folders].filter(({ owner }) => owner !== instance).map(({ path }) => path);
      if (sources.length + made.length === 0) throw matchesNothing(pattern.glob, pointer);
      return sortPaths([...sources, ...made]);
    });
  }

  function codeOf(instance: Instance, inputs: string[] = []): string[][] | undefined {
    const { run, params } = instance.stage;
    const ownerOf = (path: string) => declared.covering(path)?.owner;
    const scripts = run ? scriptsOf(run, root, { params, declared: (path) => ownerOf(path) !== undefined }) : [];
    const added = scripts.filter((path) => ownerOf(path) !== instance && !inputs.includes(path));
    const written = pathsOf(instance, 'code');
    return added.length > 0 ? [...(written ?? []), added] : written;
  }

  let entries = 0;
  const origins: Origins[] = [];
  const stages = instances.map((instance) => {
    const positions: Origins = {};
    origins.push(positions);
    const flatten = (field: ListField, lists: string[][] | undefined) => {
      if (!lists) return undefined;
      const flat = distinctEntries(lists);
      entries += flat.length;
      if (entries > INPUTS_MAX) {
        throw faultAt(
          `/stages/${instance.index}/${field}`,
          `The stages have more than ${INPUTS_MAX} inputs in all. Name a folder instead of its files.`,
        );
      }
      positions[field] = flat.map(({ position }) => position);
      return flat.map(({ text }) => text);
    };
    const inputs = flatten('inputs', pathsOf(instance, 'inputs'));
    const needs = instance.stage.needs?.map((need) => repeated.get(need) ?? [need]);
    return {
      ...instance.stage,
      inputs,
      code: flatten('code', codeOf(instance, inputs)),
      needs: flatten('needs', needs),
    };
  });

  const manifest = {
    pipeline: template.name(file.pipeline, '/pipeline'),
    objective: file.objective && template.text(file.objective),
    destinations,
    policy: file.policy,
    stages,
  };
  const origin = (pointer: string) =>
    pointer.replace(
      /^\/stages\/(\d+)(?:\/(inputs|code|needs)\/(\d+))?/,
      (_, stage: string, field?: string, n?: string) => {
        const at = `/stages/${instances[Number(stage)]?.index}`;
        return field ? `${at}/${field}/${origins[Number(stage)]?.[field]?.[Number(n)]}` : at;
      },
    );
  // The round trip drops the fields that were absent.
  return { manifest: JSON.parse(JSON.stringify(manifest)), origin };
}

function fillDestinations(destinations: Record<string, string>, template: Template): Record<string, string> {
  const filled = Object.entries(destinations).map(([name, location]) => {
    const pointer = pointerTo('/destinations', name);
    const text = template.name(location, pointer);
    try {
      parseLocation(text);
    } catch (error) {
      throw error instanceof Problem ? faultAt(pointer, error.message) : error;
    }
    return [name, isFolderLocation(text) ? text.replaceAll('\\', '/') : text];
  });
  return Object.fromEntries(filled);
}

/** Globs may overlap, so only the first mention of a path counts. */
function distinctEntries(lists: string[][]): { text: string; position: number }[] {
  const entries = new Map<string, { text: string; position: number }>();
  for (const [position, list] of lists.entries()) {
    for (const text of list) if (!entries.has(pathKey(text))) entries.set(pathKey(text), { text, position });
  }
  return [...entries.values()];
}
