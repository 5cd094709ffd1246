// A guard takes its stage from the manifest, or builds a manifest of one stage from its flags.
import { dirname, isAbsolute, relative, resolve } from 'node:path';
import { type Command, InvalidArgumentError } from 'commander';
import { type Check, Manifest, type Output, type Stage } from '../../contract/manifest.js';
import { validator } from '../../contract/validate.js';
import { sha256 } from '../../core/digest.js';
import { isFolder } from '../../core/paths.js';
import { Problem, quote, refusal } from '../../core/problem.js';
import { didYouMean } from '../../core/suggest.js';
import { findManifest, loadManifest, scriptsOf } from '../../workspace/manifest/index.js';
import { isDirectory, lookAt } from '../../workspace/scan/locate.js';
import { warn } from '../output.js';
import { withProject } from '../project/project.js';
import type { Host } from '../verb.js';
import { guard } from './guard.js';
import { attemptOptions, type Settings } from './options.js';

const DEFAULT_PIPELINE = 'default';
const NUMBER = String.raw`(\d+(?:\.\d+)?)`;
const NUMERIC_CHECK = new RegExp(`^(\\w+)(?:>=${NUMBER}|=${NUMBER}(?:~${NUMBER})?)$`);

export interface GuardFlags extends Settings {
  pipeline?: string;
  input?: string[];
  output?: Output[];
  code?: string[];
  recipe?: string;
  fresh?: boolean;
}

export function guardOptions(command: Command): Command {
  const outputs: Output[] = [];
  const addOutput = (path: string) => {
    outputs.push({ path });
    return outputs;
  };
  const addCheck = (text: string) => {
    const last = outputs.at(-1);
    if (!last) throw new InvalidArgumentError('It checks the --output before it, and there is none.');
    last.checks = [...(last.checks ?? []), checkOf(text)];
  };
  return attemptOptions(command)
    .option('--pipeline <name>', `the pipeline (default: the manifest's, RELICT_PIPELINE, or "${DEFAULT_PIPELINE}")`)
    .option('-i, --input <path...>', 'files or folders that the command reads')
    .option('-o, --output <path...>', 'files, or folders ending in /, that it makes', addOutput)
    .option(
      '--check <check>',
      'for the output before it: rows=1000, size=90~5, lines>=1, intact, sections=A,B',
      addCheck,
    )
    .option('--code <path...>', 'scripts that decide the result, besides the one that is started');
}

function checkOf(text: string): Check {
  if (text === 'intact') return { property: 'intact' };
  if (text.startsWith('sections=')) {
    return {
      property: 'sections',
      required: text
        .slice('sections='.length)
        .split(',')
        .map((name) => name.trim()),
    };
  }
  const [, property, min, expected, tolerance] = NUMERIC_CHECK.exec(text.replaceAll(' ', '')) ?? [];
  if (property === undefined) {
    throw new InvalidArgumentError('Write it as NAME=N, NAME=N~TOLERANCE, "NAME>=N", intact or sections=A,B.');
  }
  if (min !== undefined) return { property, min: Number(min) };
  return { property, expected: Number(expected), ...(tolerance && { tolerance: Number(tolerance) }) };
}

interface Step {
  name: string;
  command: string[];
  /** For an effect guard. */
  effect?: Stage['effect'];
  /** Whether flags of the verb's own describe the step. */
  described?: boolean;
}

export async function runGuard(host: Host, flags: GuardFlags, step: Step): Promise<void> {
  const { file, set, pipeline } = flags;
  const cwd = process.cwd();
  const wanted = file !== undefined || set !== undefined || (pipeline === undefined && findManifest(cwd));
  const loaded = wanted ? await loadManifest({ file, set, cwd }) : undefined;
  const declared = loaded?.manifest.stages.find(({ name, effect }) =>
    step.effect ? effect && (effect.key ?? name) === step.name : name === step.name,
  );
  const described = step.described || [flags.input, flags.output, flags.code, flags.recipe, flags.fresh].some(Boolean);
  const namesake = loaded?.manifest.stages.some(({ name }) => name === step.name);
  if (declared ? described || (pipeline ?? loaded?.manifest.pipeline) !== loaded?.manifest.pipeline : namesake) {
    throw new Problem('usage', `The manifest declares ${quote(step.name)} already, so flags cannot describe it.`, {
      hint: 'Leave out the flags, or choose another name.',
    });
  }
  const command = step.command.length > 0 ? step.command : undefined;
  if (!command && !declared?.run) {
    throw new Problem('usage', 'There is no command to guard.', { hint: 'Put it last, after "--".' });
  }
  if (loaded && !declared && !described && !step.effect) {
    const guess = didYouMean(
      step.name,
      loaded.manifest.stages.map(({ name }) => name),
    );
    warn(`The manifest has no stage ${quote(step.name)}, so this step has no inputs, outputs or checks.${guess}`);
  }

  const root = file === undefined ? cwd : dirname(resolve(file));
  const manifest =
    loaded && declared
      ? loaded.manifest
      : manifestOf(pipeline ?? loaded?.manifest.pipeline ?? defaultPipeline(), stageOf(step, flags, root));
  await withProject(host, { ...flags, given: { manifest, root } }, async (project) => {
    const stage = project.graph.stages.get(declared?.name ?? step.name);
    if (stage) await guard(project, flags, { stage, command, alone: !declared });
  });
}

function defaultPipeline(): string {
  const { RELICT_PIPELINE: named, RELICT_URL: url } = process.env;
  if (named || !url) return named || DEFAULT_PIPELINE;
  // On a shared server, two unrelated scripts would take each other's keys and paths for their own.
  throw new Problem('usage', 'With a server, a guard must name its pipeline.', {
    hint: 'Pass --pipeline NAME, or set RELICT_PIPELINE.',
  });
}

function stageOf({ name, command, effect }: Step, flags: GuardFlags, root: string): Stage {
  const inWorkspace = (typed: string) => {
    const path = relative(root, resolve(typed));
    if (path === '' || path === '..' || path.startsWith('../') || isAbsolute(path)) {
      throw new Problem('usage', `${quote(typed)} is not inside the workspace.`, {
        hint: 'Start the guard in a folder that holds all its inputs and outputs.',
      });
    }
    return isFolder(typed) || isDirectory(lookAt(typed)) ? `${path}/` : path;
  };
  const outputs = (flags.output ?? []).map((output) => ({ ...output, path: inWorkspace(output.path) }));
  const scripts = scriptsOf(command, process.cwd()).filter((path) => !outputs.some((each) => each.path === path));
  return {
    name,
    run: command,
    code: [...new Set([...scripts, ...(flags.code ?? [])].map(inWorkspace))],
    inputs: [...new Set((flags.input ?? []).map(inWorkspace))],
    outputs,
    ...(flags.recipe !== undefined && { recipe: sha256(flags.recipe) }),
    ...(flags.fresh && { fresh: true }),
    ...(effect && { effect }),
  };
}

function manifestOf(pipeline: string, stage: Stage): Manifest {
  const manifest = { pipeline, stages: [stage] };
  const faults = validator(Manifest)(manifest);
  if (faults.length > 0) throw refusal('usage', faults);
  return manifest;
}
