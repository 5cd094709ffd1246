import { relative, resolve } from 'node:path';
import { Problem } from '../../core/problem.js';
import { isFolderLocation, parseLocation } from '../destinations/location.js';
import { faultAt, keysOf, pointerTo } from './faults.js';
import { repeatStages } from './foreach.js';
import type { Globber } from './glob.js';
import { type Resolved, Resolver } from './resolve.js';
import type { ManifestFile } from './schema.js';
import { Template } from './template.js';

interface Expansion {
  /** Not yet validated: a value may have made a bad path, or no number. */
  manifest: unknown;
  /** Maps a pointer into `manifest` to the place in the file that it came from. */
  origin(pointer: string): string;
}

/** Fills in parameters, repeats `foreach` stages, matches globs and adds scripts to `code`. */
export async function expand(file: ManifestFile, params: Map<string, string>, root: string): Promise<Expansion> {
  const template = new Template(params);
  const destinations = file.destinations && fillDestinations(file.destinations, template);
  const globber = lazyGlobber(root, Object.values(destinations ?? {}));
  const groups = await repeatStages(file.stages, params, globber);
  const repeated = new Map<string, string[]>();
  for (const [index, { name, foreach }] of file.stages.entries()) {
    if (foreach) repeated.set(template.text(name), groups[index]?.map(({ stage }) => stage.name) ?? []);
  }
  const instances = groups.flat();
  const resolver = new Resolver(instances, { root, globber, repeated });
  const resolved: Resolved[] = [];
  for (const instance of instances) resolved.push(await resolver.resolve(instance));

  const manifest = {
    pipeline: template.name(file.pipeline, '/pipeline'),
    objective: file.objective && template.text(file.objective),
    params: params.size > 0 ? Object.fromEntries(params) : undefined,
    destinations,
    policy: file.policy,
    stages: resolved.map(({ instance, lists, outputs }) => {
      const texts = (field: string) => lists[field]?.map(({ text }) => text);
      return { ...instance.stage, inputs: texts('inputs'), code: texts('code'), needs: texts('needs'), outputs };
    }),
  };
  // The round trip drops the fields that were absent.
  return { manifest: JSON.parse(JSON.stringify(manifest)), origin: (pointer) => originOf(pointer, resolved) };
}

function originOf(pointer: string, resolved: Resolved[]): string {
  const [top, index, field, ...rest] = keysOf(pointer);
  const stage = top === 'stages' ? resolved[Number(index)] : undefined;
  if (!stage) return pointer;
  const at = `/stages/${stage.instance.index}`;
  if (field === undefined) return at;
  const entry = stage.lists[field]?.[Number(rest[0])];
  return [field, ...(entry ? [entry.position] : rest)].reduce<string>(pointerTo, at);
}

/** The glob libraries are loaded only for a manifest that has a glob. */
function lazyGlobber(root: string, locations: string[]): () => Promise<Globber> {
  const copies = locations.filter(isFolderLocation).map((folder) => `${relative(root, resolve(root, folder))}/`);
  let globber: Promise<Globber> | undefined;
  return () => {
    globber ??= import('./glob.js').then((module) => new module.Globber(root, copies));
    return globber;
  };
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
