import type { Command } from 'commander';
import { findRuns, runForRecords } from '../../client/runs.js';
import type { Extraction } from '../../contract/extractions.js';
import type { Stage } from '../../contract/manifest.js';
import { stageNamed } from '../../core/graph.js';
import { EXIT, Problem, quote } from '../../core/problem.js';
import { printJson, say } from '../output.js';
import { preview } from '../project/look.js';
import { commandLine } from '../project/options.js';
import { type Project, withProject } from '../project/project.js';
import { some } from '../render/words.js';
import { commandOptions, type Settings } from '../runner/options.js';
import { recover } from '../runner/recover.js';
import { occupy, type Work } from '../runner/runner.js';
import { extractSummary, latestExtractions, openExtraction, openOwedExtraction } from '../runner/summary.js';
import type { Host } from '../verb.js';

interface Options extends Settings {
  session?: string;
  again?: boolean;
}

export function define(command: Command, host: Host): void {
  commandOptions(command)
    .argument('[stage]', 'a stage that has a summary (default: the only one)')
    .option('--session <id>', 'the agent session that did the work, if none was recorded')
    .option('--again', 'ask even if a verified summary is recorded')
    .action((name: string | undefined, options: Options) =>
      withProject(host, options, (project) => extract(project, name ?? onlySummarised(project), options)),
    );
}

function onlySummarised({ manifest }: Project): string {
  const names = manifest.stages.filter(({ summary }) => summary).map(({ name }) => name);
  if (names.length === 1 && names[0] !== undefined) return names[0];
  if (names.length === 0) throw noSummary('No stage declares a summary.');
  throw new Problem('usage', `The stages with a summary are: ${some(names)}.`, { hint: 'Name one.' });
}

function extract(project: Project, name: string, settings: Options): Promise<void> {
  const stage = stageNamed(project.graph, name);
  return occupy({ root: project.root, scope: project.manifest.pipeline, part: name }, async (occupant) => {
    const runner = { ...occupant, project, settings };
    const { latest } = await findRuns(project);
    if (!latest && settings.session === undefined) throw notDone(name, settings);
    await recover(runner, latest?.id, [stage]);
    const work = { ...runner, run: (await runForRecords(project)).id };
    const extraction = await summaryOf(work, stage.spec, settings);
    const verified = extraction.status === 'verified';
    if (settings.json) printJson(extraction);
    else if (verified) printJson(extraction.result);
    process.exitCode = verified ? EXIT.done : EXIT.error;
  });
}

async function summaryOf(work: Work, stage: Stage, options: Options): Promise<Extraction> {
  const planned = (await preview(work.project, { id: work.run })).stages.find(({ name }) => name === stage.name);
  const owed = planned && (await openOwedExtraction(work, stage, planned));
  const known = owed ?? (await latestExtractions(work, [stage])).get(stage.name);
  if (known?.status === 'verified' && !options.again) {
    say(`${stage.name}: a verified summary is recorded, so nobody is asked`);
    return known;
  }
  // An extraction of work that was never done would only stand in its way.
  const done = planned?.action === 'skip' || planned?.action === 'hold';
  if (!known && !done && options.session === undefined) throw notDone(stage.name, options);
  const opened = await openExtraction(work, work.run, stage, options.session);
  if (opened) return extractSummary(work, stage, opened);
  throw noSummary(`The stage ${quote(stage.name)} declares no summary.`);
}

const noSummary = (detail: string) =>
  new Problem('usage', detail, { hint: 'Give the stage a "summary" with a "schema" and an "extract" command.' });

const notDone = (name: string, options: Options) =>
  new Problem('not_found', `No finished work of ${quote(name)} is recorded.`, {
    hint: `Do it with "${commandLine(options, 'run')}". If it was done outside Relict, pass its --session.`,
  });
