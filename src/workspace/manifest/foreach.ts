import { STAGES_MAX } from '../../core/limits.js';
import { quote } from '../../core/problem.js';
import { faultAt } from './faults.js';
import type { Globber } from './glob.js';
import { itemOf, listedItems } from './items.js';
import { EXPANDED_MAX_CHARS } from './limits.js';
import type { Scope } from './params.js';
import { indexOutputs, sortPaths } from './path-index.js';
import type { FileStage } from './schema.js';
import { type Instance, type Item, instantiate, patternOf } from './stage.js';
import { Template } from './template.js';

/** The instances of each stage of a file, in the file's order. */
export async function repeatStages(stages: FileStage[], params: Scope, globber: () => Promise<Globber>) {
  const groups: Instance[][] = stages.map(() => []);
  const sizes = stages.map(() => 0);
  const total = { stages: 0, chars: 0 };
  const template = new Template(params);

  function repeat(stage: FileStage, index: number, items: (Item | undefined)[]): Instance[] {
    total.stages += items.length - (groups[index]?.length ?? 0);
    total.chars -= sizes[index] ?? 0;
    const before = total.chars;
    const tooMuch = (what: string) => faultAt(`/stages/${index}/foreach`, `This makes ${what}. Split the pipeline.`);
    if (total.stages > STAGES_MAX) throw tooMuch(`more than ${STAGES_MAX} stages`);
    const group = items.map((item) => {
      const instance = instantiate(stage, index, params, item);
      total.chars += JSON.stringify(instance).length;
      if (total.chars > EXPANDED_MAX_CHARS) throw tooMuch('a manifest that is too large to send');
      return instance;
    });
    sizes[index] = total.chars - before;
    groups[index] = group;
    return group;
  }

  const globbed: GlobStage[] = [];
  for (const [index, stage] of stages.entries()) {
    const pointer = `/stages/${index}/foreach`;
    if (typeof stage.foreach === 'string') {
      const pattern = patternOf(stage.foreach, pointer, template);
      if ('path' in pattern) throw faultAt(pointer, '"foreach" takes a list, or a glob such as "clips/*.wav".');
      globbed.push({ stage, index, pointer, glob: pattern.glob, paths: [] });
    } else {
      repeat(stage, index, stage.foreach ? listedItems(stage.foreach, pointer, template) : [undefined]);
    }
  }
  if (globbed.length === 0) return groups;

  // One glob may match what another's stages make, in any order, so they are matched until none changes.
  const disk = await globber();
  for (let round = 0, changed: GlobStage | undefined = globbed[0]; changed; round++) {
    if (round > globbed.length + 1) {
      throw faultAt(changed.pointer, "This glob and another keep matching each other's outputs. Narrow one of them.");
    }
    changed = undefined;
    for (const each of globbed) {
      const paths = matchItems(each, groups, params, disk);
      if (paths.join('\0') === each.paths.join('\0')) continue;
      each.paths = paths;
      repeat(each.stage, each.index, paths.map(itemOf));
      changed = each;
    }
  }
  const empty = globbed.find(({ paths }) => paths.length === 0);
  if (empty) throw matchesNothing(empty.glob, empty.pointer);
  return groups;
}

interface GlobStage {
  stage: FileStage;
  index: number;
  pointer: string;
  glob: string;
  paths: string[];
}

export const matchesNothing = (glob: string, pointer: string) =>
  faultAt(
    pointer,
    `The glob ${quote(glob)} matches no file, and no output of another stage. It is relative to the manifest's folder, and letter case counts.`,
  );

function matchItems({ stage, index, pointer, glob }: GlobStage, groups: Instance[][], params: Scope, disk: Globber) {
  const others = indexOutputs(groups.filter((_, at) => at !== index).flat());
  const { sources, outputs, folders } = disk.match(glob, others, pointer);
  if (folders[0]) {
    const detail = `This glob reaches into ${quote(folders[0].path)}, whose files are unknown until its stage has run.`;
    throw faultAt(pointer, `${detail} Narrow the glob, list the items, or read the folder in one stage.`);
  }
  const paths = [...sources, ...outputs.map(({ path }) => path)];
  if (paths.length > 2 * STAGES_MAX)
    throw faultAt(pointer, `This makes more than ${STAGES_MAX} stages. Split the pipeline.`);
  // What the stage itself makes is never an item, or each run would add more.
  const own = indexOutputs(
    paths.map((path) =>
      instantiate({ name: '', outputs: stage.outputs, params: stage.params }, index, params, itemOf(path)),
    ),
  );
  return sortPaths(paths.filter((path) => !own.covering(path)));
}
