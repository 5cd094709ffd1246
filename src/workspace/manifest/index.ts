import { existsSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Static, TSchema } from '@sinclair/typebox';
import { Manifest } from '../../contract/manifest.js';
import { validator } from '../../contract/validate.js';
import { isObject, type JsonObject } from '../../core/formats/json.js';
import { compileManifest } from '../../core/graph.js';
import { Problem, refusal } from '../../core/problem.js';
import { expand } from './expand.js';
import { faultAt } from './faults.js';
import { checkLandings } from './landings.js';
import { paramsOf, resolveParams } from './params.js';
import { asSpelled, retype } from './retype.js';
import { EXTENSION_PREFIX, Heading, ManifestFile } from './schema.js';
import { readSource } from './source.js';
import { Template } from './template.js';

export { scriptsOf } from './scripts.js';

const FILE_NAMES = ['relict.yaml', 'relict.yml', 'relict.json'];

/** The path of the manifest in `cwd`, if there is one. */
export function findManifest(cwd: string): string | undefined {
  return FILE_NAMES.map((name) => join(cwd, name)).find((file) => existsSync(file));
}

interface LoadOptions {
  /** Relative to `cwd`. Defaults to the manifest in `cwd`. */
  file?: string;
  cwd: string;
  /** Values for the manifest's parameters. */
  set?: Record<string, string>;
}

interface Loaded {
  manifest: Manifest;
  root: string;
  file: string;
}

/** Reads a manifest file and expands it to the wire form. Its paths are relative to `root`, the file's folder. */
export function loadManifest({ set = {}, ...options }: LoadOptions): Promise<Loaded> {
  return withFile(options, async (fields, name, file) => {
    const root = dirname(file);
    const written = checked(retype(fields, ManifestFile), ManifestFile);
    const params = resolveParams(paramsOf(written, set, name), set);
    const { manifest, origin } = await expand(written, params, root);
    return { manifest: accepted(manifest, root, origin), root, file };
  });
}

/** Only the pipeline's name, which can be told even when the stages have a fault or another parameter has no value. */
export function pipelineName({ set, ...options }: LoadOptions): Promise<string> {
  return withFile(options, async ({ pipeline = null, params = null }) => {
    const heading = checked(retype({ pipeline, params }, Heading), Heading);
    const values = Object.entries({ ...heading.params, ...set }).filter(([, value]) => value !== null);
    return new Template(new Map(values.map(([name, value]) => [name, String(value)]))).name(
      heading.pipeline,
      '/pipeline',
    );
  });
}

/** Gives `use` the file's top-level fields, and puts the file and line in front of each fault that it throws. */
async function withFile<T>(
  { cwd, file: name = onlyManifest(cwd) }: LoadOptions,
  use: (fields: JsonObject, name: string, file: string) => Promise<T>,
): Promise<T> {
  const file = resolve(cwd, name);
  const source = await readSource(file, name, asSpelled);
  try {
    return await use(withoutExtensions(source.data), name, file);
  } catch (error) {
    throw error instanceof Problem && error.code === 'usage' ? error : source.locate(error);
  }
}

function onlyManifest(cwd: string): string {
  const [name, other] = FILE_NAMES.filter((each) => existsSync(join(cwd, each)));
  if (other) throw new Problem('usage', `Both ${name} and ${other} are here.`, { hint: 'Choose one with -f FILE.' });
  if (name) return name;
  throw new Problem('workspace_error', `There is no manifest here: none of ${FILE_NAMES.join(', ')}.`, {
    hint: 'Write one with "relict init", or name one with -f FILE.',
  });
}

function withoutExtensions(data: unknown): JsonObject {
  if (!isObject(data)) throw faultAt('', 'A manifest is a map with "pipeline" and "stages". See "relict init".');
  return Object.fromEntries(Object.entries(data).filter(([key]) => !key.startsWith(EXTENSION_PREFIX)));
}

function checked<T extends TSchema>(value: unknown, schema: T): Static<T> {
  const faults = validator(schema)(value);
  if (faults.length > 0) throw refusal('invalid_manifest', faults);
  return value as Static<T>;
}

/** Also applies the checks that the service will, so that their faults get a line too. */
function accepted(expanded: unknown, root: string, origin: (pointer: string) => string): Manifest {
  try {
    const graph = compileManifest(checked(expanded, Manifest));
    checkLandings(graph, root);
    return graph.manifest;
  } catch (error) {
    if (!(error instanceof Problem) || error.errors.length === 0) throw error;
    // A fault in a repeated stage is found once for each item, and told once.
    const faults = new Map(error.errors.toReversed().map(({ pointer, detail }) => [origin(pointer), detail]));
    throw refusal(
      error.code,
      [...faults].toReversed().map(([pointer, detail]) => ({ pointer, detail })),
    );
  }
}
