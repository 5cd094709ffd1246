// Small random pipelines. A design is the model's own description of one; the service sees only its manifest.
import { isFolder, MEMBERS } from './folders.js';

export const SETTLE_SECONDS = 20;
export const ROWS = 100;

const CHECKS = {
  rows: [{ property: 'rows', expected: ROWS }],
  intact: [{ property: 'intact' }],
  sections: [{ property: 'sections', required: ['Summary', 'Findings'] }],
  files: [{ property: 'files', expected: MEMBERS }],
  min: [{ property: 'size', min: 1 }],
  none: undefined,
};

/** Whether its check tells every cut file from a whole one. */
export const isProvable = ({ check }) => check === 'rows' || check === 'intact' || check === 'files';

function randomOutput(dice, name) {
  const path = dice.percent(18) ? `${name}/` : name;
  const checks = isFolder(path) ? ['files', 'files', 'files'] : ['rows', 'rows', 'intact', 'sections'];
  return {
    path,
    check: dice.pick([...checks, 'min', 'none']),
    key: dice.pick([undefined, undefined, undefined, path, `v/{address}/${path}`]),
  };
}

function randomEffect(dice, name) {
  const probed = dice.percent(50);
  return {
    kind: 'message',
    key: dice.percent(30) ? `${name}-once` : undefined,
    idempotent: dice.pick([undefined, undefined, undefined, true, { for_seconds: 90 }]),
    approval: dice.percent(20) || undefined,
    probe: probed ? './probe' : undefined,
    settle_seconds: probed && dice.percent(80) ? SETTLE_SECONDS : undefined,
  };
}

export function randomDesign(dice, pipeline) {
  const stages = [];
  const count = dice.pick([1, 1, 1, 2, 2, 2, 3]);
  for (const name of ['a', 'b', 'c'].slice(0, count)) {
    const effect = dice.percent(stages.length < count - 1 ? 8 : count === 1 ? 75 : 50)
      ? randomEffect(dice, name)
      : undefined;
    const outputs = Array.from({ length: dice.pick(effect ? [0, 0, 1] : [1, 1, 1, 1, 2]) }, (_, index) =>
      randomOutput(dice, `${name}${index + 1}`),
    );
    const upstream = stages.filter(() => dice.percent(75));
    const sources = upstream.length === 0 || dice.percent(20) ? [dice.pick(['src1', 'src2'])] : [];
    stages.push({
      name,
      recipe: 1,
      command: 1,
      deterministic: dice.percent(55),
      fresh: dice.percent(12) || undefined,
      summary: dice.percent(20) || undefined,
      sources,
      needs: upstream.map((stage) => stage.name),
      inputs: [...sources, ...upstream.flatMap((stage) => stage.outputs.map(({ path }) => path))],
      outputs,
      effect,
    });
  }
  return { pipeline, location: './site', stages };
}

/** The design as one run has it. What a `fresh` stage reads has moved on in each new chain. */
export const inChain = (design, chain) => ({
  ...design,
  edition: design,
  chain,
  stages: design.stages.map((stage) => (stage.fresh ? { ...stage, chain } : stage)),
});

export const shapesOf = ({ stages }) =>
  stages.flatMap((stage) => [
    ...['effect', 'fresh', 'summary'].filter((shape) => stage[shape]),
    ...stage.outputs.flatMap(({ path, key }) => [isFolder(path) && 'folder', key && 'delivery'].filter(Boolean)),
  ]);

export const manifestOf = ({ pipeline, location, stages }) => ({
  pipeline,
  destinations: { site: location },
  stages: stages.map(({ name, recipe, command, fresh, sources, needs, outputs, effect }) => ({
    name,
    run: `./${name} --v${command}`,
    recipe,
    fresh,
    inputs: sources,
    needs,
    outputs: outputs.map(({ path, check, key }) => ({
      path,
      checks: CHECKS[check],
      deliver: key && [{ destination: 'site', key }],
    })),
    effect,
  })),
});

export const stageOf = (design, name) => design.stages.find((stage) => stage.name === name);

const nameOf = (file) => (file && !file.unreadable ? file.sha256.slice(0, 6) : '?');

const recipeOf = ({ recipe, chain }) => (chain ? `${recipe}@${chain}` : recipe);

/** What decides a stage's right output, and what its effect is about. */
export const subjectOf = (stage, files) =>
  `${stage.name}/${recipeOf(stage)}(${stage.inputs.map((path) => nameOf(files.get(path)))})`;

/** A new command calls for new work, though it may give the same bytes. */
export const taskOf = (stage, files) => `${subjectOf(stage, files)}v${stage.command}`;

/** An edit that has not yet reached a stage's outputs is no part of what is sent from them. */
const lagOf = (stage, files) =>
  stage.outputs.some(({ path }) => files.get(path)?.subject !== subjectOf(stage, files)) ? ' behind' : '';

/** All that a person could have changed above a stage. */
export const lineageOf = (design, stage, files) =>
  `${recipeOf(stage)}(${stage.sources.map((path) => nameOf(files.get(path)))};${stage.needs
    .map((name) => stageOf(design, name))
    .map((above) => `${lineageOf(design, above, files)}v${above.command}${lagOf(above, files)}`)})`;
