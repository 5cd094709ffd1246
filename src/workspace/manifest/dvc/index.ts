import { existsSync } from 'node:fs';
import { dirname, join, posix, relative, resolve } from 'node:path';
import { Document, isMap, isSeq } from 'yaml';
import { isObject } from '../../../core/formats/json.js';
import { quote } from '../../../core/problem.js';
import { faultAt, pointerTo } from '../faults.js';
import type { FileStage } from '../schema.js';
import { readSource } from '../source.js';
import { asPythonPrints } from './python.js';
import { Params, References } from './references.js';
import { repeatsOf } from './repeats.js';
import { convertBody, type Setting } from './stage.js';
import { isComposite, listOf, type Values, withVars } from './values.js';

interface Conversion {
  /** The manifest, as YAML. */
  text: string;
  /** What could not be carried over as it was. */
  notes: string[];
}

/** Converts the dvc.yaml at `name` to a manifest for the folder `root`. Stages keep the names that DVC gave them. */
export async function convertDvc(name: string, root: string, pipeline: string): Promise<Conversion> {
  const file = resolve(name);
  const source = await readSource(file, name, asPythonPrints);
  const notes = new Set<string>();
  const setting: Setting = {
    root,
    folder: relative(root, dirname(file)) || '.',
    lockedFolders: await lockedFolders(join(dirname(file), 'dvc.lock')),
    note: (text) => notes.add(text),
  };
  const { stages, vars, ...others } = isObject(source.data) ? source.data : {};
  if (!isObject(stages) || Object.keys(stages).length === 0) {
    throw source.locate(faultAt('/stages', 'A dvc.yaml has a map of "stages", and this file has none.'));
  }
  for (const field of Object.keys(others)) notes.add(`The top-level ${quote(field)} is left out.`);

  const values = await withVars({}, vars, setting.folder, setting);
  const params = new Params(JSON.stringify(source.data));
  const converted: Described[] = [];
  for (const [stageName, stage] of Object.entries(stages)) {
    const converting = convertStage(stageName, isObject(stage) ? stage : {}, values, params, setting);
    converted.push(...(await converting.catch((error) => Promise.reject(source.locate(error)))));
  }
  if (JSON.stringify(stages).includes('${')) {
    notes.add(
      'The values of variables were copied as they are now. From here on, change them in this manifest or with --set.',
    );
  }
  return { text: written(pipeline, params, converted, [...notes]), notes: [...notes] };
}

type Described = { stage: FileStage; description?: unknown };

async function convertStage(
  name: string,
  stage: Values,
  outer: Values,
  params: Params,
  setting: Setting,
): Promise<Described[]> {
  const pointer = pointerTo('/stages', name);
  const body = isObject(stage.do) ? stage.do : stage;
  const description = body.desc;

  async function convert(fullName: string, item: Values, items: 'whole' | 'fields' | 'written') {
    const given = { ...outer, ...item };
    const wdir = posix.join(setting.folder, new References(given, pointer, params, items).concrete(body.wdir ?? '.'));
    const own = body.vars !== undefined || wdir !== setting.folder;
    const references = new References(
      own ? await withVars(given, body.vars, wdir, setting) : given,
      pointer,
      params,
      items,
    );
    return { fields: references.fields, body: convertBody(body, fullName, references, setting) };
  }

  const repeats = repeatsOf(stage, outer, pointer);
  if (!repeats) return [{ description, stage: { name, ...(await convert(name, {}, 'written')).body } }];
  const convertAll = async (items: 'whole' | 'fields' | 'written') => {
    const all = [];
    for (const { label, values } of repeats) all.push({ label, ...(await convert(`${name}@${label}`, values, items)) });
    return all;
  };

  const simple = repeats.every(({ values }) => values.key === undefined && !isComposite(values.item));
  const templated = await convertAll(simple ? 'whole' : 'fields');
  const [first] = templated;
  if (!first) setting.note(`${name}: it is left out, because it has no items.`);
  if (first && templated.every(({ body }) => JSON.stringify(body) === JSON.stringify(first.body))) {
    const foreach = templated.map(({ label, fields }) =>
      simple ? label : { name: label, ...Object.fromEntries(fields) },
    );
    return [{ description, stage: { name, foreach, ...first.body } }];
  }
  // The items differ by more than words, so each is written out.
  return (await convertAll('written')).map(({ label, body }) => ({
    description,
    stage: { name: `${name}@${label}`, ...body },
  }));
}

async function lockedFolders(file: string): Promise<Setting['lockedFolders']> {
  // The lock only helps to tell folders from files, so a broken one is passed over.
  const lock = existsSync(file) ? await readSource(file, 'dvc.lock', asPythonPrints).catch(() => undefined) : undefined;
  const stages = isObject(lock?.data) && isObject(lock.data.stages) ? lock.data.stages : {};
  const foldersOf = (stage: unknown) =>
    (isObject(stage) ? [...listOf(stage.deps), ...listOf(stage.outs)] : [])
      .filter(isObject)
      .filter(({ md5, files }) => String(md5).endsWith('.dir') || files)
      .map(({ path }) => String(path));
  return new Map(Object.entries(stages).map(([name, stage]) => [name, new Set(foldersOf(stage))]));
}

function written(pipeline: string, params: Params, converted: Described[], notes: string[]): string {
  const declared = params.values.size > 0 && { params: Object.fromEntries(params.values) };
  const document = new Document({ pipeline, ...declared, stages: converted.map(({ stage }) => stage) });
  const comment = (lines: string[]) => lines.map((line) => ` ${line.replace(/[\p{Cc}\s]+/gu, ' ').trim()}`).join('\n');
  document.commentBefore = comment([
    'Converted from dvc.yaml. Give each output a check, so that a whole file can be told from a cut one.',
    ...notes.map((note) => `- ${note}`),
  ]);
  const list = document.get('stages');
  for (const [index, node] of isSeq(list) ? list.items.entries() : []) {
    if (!isMap(node)) continue;
    const description = converted[index]?.description;
    node.spaceBefore = index > 0;
    if (typeof description === 'string') node.commentBefore = comment([description]);
  }
  return document.toString({ lineWidth: 0 });
}
