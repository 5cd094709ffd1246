// A stage's summary is asked for after its work, and again if it is lost, without ever redoing the work.

import { existsSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { RelictClient } from '../../client/client.js';
import { itemsOf } from '../../client/pages.js';
import type { Extraction } from '../../contract/extractions.js';
import type { Stage, SummarySpec } from '../../contract/manifest.js';
import type { PlannedStage } from '../../contract/plan.js';
import { compareOutputs } from '../../core/extraction/changes.js';
import { RAW_TEXT_MAX_CHARS } from '../../core/limits.js';
import { Problem } from '../../core/problem.js';
import { Aside, makeRoomFor } from '../../workspace/aside.js';
import type { Scratch } from '../../workspace/process/scratch.js';
import { say } from '../output.js';
import { some, spoken } from '../render/words.js';
import { crashPoint } from './crash.js';
import { sessionIn } from './environment.js';
import { awaitChildren, launch, newScratch } from './launch.js';
import type { Runner, Work } from './runner.js';

/** How many runs back a summary whose file is gone is looked for. */
const RECENT_RUNS = 25;

const isRetriable = ({ status }: Pick<Extraction, 'status'>) => status === 'pending' || status === 'retry';

const persisted = async (stage: Stage, root: string) =>
  (await import('../../workspace/watch/index.js')).persistedBy(stage, root);

/** Records what the work has persisted, as the baseline. Undefined for a stage without a summary. */
export async function openExtraction(
  { project }: Runner,
  run: string,
  stage: Stage,
  session?: string,
): Promise<Extraction | undefined> {
  if (!stage.summary) return undefined;
  const { schema, max_tries } = stage.summary;
  const before = await persisted(stage, project.root);
  const extraction = await project.client.call('openExtraction', {
    params: { run },
    body: { stage: stage.name, session, schema, max_tries, before },
  });
  crashPoint('extraction-opened');
  return extraction;
}

/** The attempt that did a stage's work, if it never succeeded and that work is kept all the same. */
export const keptUnfinished = ({ action, attempt }: PlannedStage): string | undefined =>
  action === 'skip' && attempt?.status !== 'released' ? attempt?.id : undefined;

/** Opens the extraction that such an attempt never got to, unless there has been one since. */
export async function openOwedExtraction(
  work: Work,
  stage: Stage,
  planned: PlannedStage,
): Promise<Extraction | undefined> {
  const { client } = work.project;
  const attempt = keptUnfinished(planned);
  if (attempt === undefined) return undefined;
  const { run, started_at: began } = await client.call('getAttempt', { params: { run: work.run, attempt } });
  for await (const head of extractionsOf(client, run)) {
    if (head.stage === stage.name && Date.parse(head.created_at) >= Date.parse(began)) return undefined;
  }
  return openExtraction(work, run, stage);
}

const extractionsOf = (client: RelictClient, run: string) =>
  itemsOf((cursor) => client.call('listExtractions', { params: { run }, query: { cursor } }));

/** Asks until the service is satisfied or has had enough. Returns the extraction as it then stands. */
export async function extractSummary(work: Work, stage: Stage, opened: Extraction): Promise<Extraction> {
  const { summary } = stage;
  let extraction = opened;
  while (summary && isRetriable(extraction)) {
    const body = await ask(work, stage, summary, extraction);
    if (!body) return extraction;
    const params = { run: work.run, extraction: extraction.id };
    extraction = await work.project.client.call('submitExtraction', { params, body });
    if (extraction.status === 'retry') say(`${stage.name}: the summary is refused: ${faultsOf(extraction)}`);
  }
  if (extraction.status === 'verified') {
    crashPoint('summary-verified');
    await writeSummary(work, stage, extraction);
    say(`${stage.name}: its summary is verified, and nothing changed meanwhile`);
  } else {
    const faults = faultsOf(extraction);
    const detail = `Its summary is unsettled: ${spoken(extraction.status)}${faults && ` (${faults})`}.`;
    work.journal.note('held', stage.name, `${detail} ${extraction.next}`);
  }
  return extraction;
}

function faultsOf({ errors, changes }: Extraction): string {
  const changed = (['added', 'removed', 'changed'] as const).flatMap((how) =>
    changes[how].map(({ kind, id }) => `${how} ${kind} ${id}`),
  );
  return some(changed.length > 0 ? changed : errors.map(({ detail }) => detail), 3);
}

/** One try. Undefined when there is nothing to submit. */
async function ask(work: Work, stage: Stage, summary: SummarySpec, extraction: Extraction) {
  const { root } = work.project;
  // An extractor whose runner died may have done harm already. It gets no second chance.
  const now = await persisted(stage, root);
  if (Object.values(compareOutputs(extraction.before, now)).flat().length > 0) return { output: '', after: now };

  say(`${stage.name}: asking for its summary (try ${extraction.try + 1} of ${extraction.max_tries})`);
  const scratch = newScratch(work);
  try {
    const briefing = {
      stage,
      scratch,
      session: extraction.resume_session ?? undefined,
      prompt: extraction.prompt ?? ' ',
    };
    const streams = { stdin: scratch.file('prompt'), stdout: scratch.file('answer') };
    const ending = await launch(work, summary.extract_read_only ?? summary.extract, briefing, streams);
    await awaitChildren(work, stage, ending);
    crashPoint('extractor-ended');
    if (work.signal.aborted) return undefined;
    if (!ending.started) {
      work.journal.note('failed', stage.name, `Its extraction command ${ending.detail}.`);
      return undefined;
    }
    if (ending.status !== 0) say(`${stage.name}: its extraction command ${ending.detail}`);
    return { output: answerIn(scratch, stage), after: await persisted(stage, root), session: sessionIn(scratch) };
  } finally {
    scratch.remove();
  }
}

function answerIn(scratch: Scratch, stage: Stage): string {
  if (scratch.sizeOf('answer') > RAW_TEXT_MAX_CHARS)
    say(`${stage.name}: the answer is over ${RAW_TEXT_MAX_CHARS} bytes`);
  return scratch.read('answer', RAW_TEXT_MAX_CHARS) ?? '';
}

async function writeSummary(
  { project: { root }, journal }: Runner,
  stage: Stage,
  { result }: Extraction,
): Promise<void> {
  const path = stage.summary?.path;
  if (path === undefined) return;
  const aside = new Aside(root);
  if (await aside.move(path)) journal.noteAside(path, aside.placeOf(path));
  makeRoomFor(root, path);
  const draft = join(root, `${path}.relict-draft`);
  try {
    writeFileSync(draft, `${JSON.stringify(result, null, 2)}\n`, { flush: true });
    renameSync(draft, join(root, path));
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    throw new Problem('workspace_error', `The summary of ${stage.name} cannot be written (${code}).`, { cause: error });
  }
}

/** Each stage's newest extraction among the recent runs, as far as is needed to find those of `stages`. */
export async function latestExtractions(
  { project }: Runner,
  stages: readonly Stage[],
): Promise<Map<string, Extraction>> {
  const { client, manifest } = project;
  const wanted = new Set(stages.map(({ name }) => name));
  const found = new Map<string, Extraction>();
  if (wanted.size === 0) return found;
  const runs = await client.call('listRuns', { query: { pipeline: manifest.pipeline, limit: RECENT_RUNS } });
  for (const { id: run } of runs.items) {
    for await (const head of extractionsOf(client, run)) {
      if (!wanted.delete(head.stage)) continue;
      found.set(head.stage, await client.call('getExtraction', { params: { run, extraction: head.id } }));
      if (wanted.size === 0) return found;
    }
  }
  return found;
}

/** Writes the verified summaries whose files are absent, as after a crash that followed the verdict. */
export async function restoreSummaries(runner: Runner, stages: readonly Stage[]): Promise<void> {
  const absent = stages.filter(({ summary }) => summary?.path && !existsSync(join(runner.project.root, summary.path)));
  const latest = await latestExtractions(runner, absent);
  for (const stage of absent) {
    const extraction = latest.get(stage.name);
    if (extraction?.status !== 'verified') continue;
    await writeSummary(runner, stage, extraction);
    say(`${stage.name}: its summary is written again from the ledger`);
  }
}
