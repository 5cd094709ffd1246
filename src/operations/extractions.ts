import type { Persisted } from '../contract/evidence.js';
import type { Extraction } from '../contract/extractions.js';
import { digestOf } from '../core/digest.js';
import { compareOutputs } from '../core/extraction/changes.js';
import { retryPrompt } from '../core/extraction/prompt.js';
import { anyChange, extractionHead, isSettled, statusAfterTry, takesAnswers } from '../core/extraction/state.js';
import { stageNamed } from '../core/graph.js';
import { NEW_STAGE } from '../core/leases.js';
import { isoTime } from '../core/ledger.js';
import { EXTRACTION_DEFAULT_TRIES, EXTRACTION_MAX_TRIES } from '../core/limits.js';
import { Problem } from '../core/problem.js';
import type { ExtractionRecord } from '../core/records.js';
import { redo } from '../core/rulings.js';
import { assertFresh, touched } from '../core/runs.js';
import { readBlob } from './blobs.js';
import { Answer, type Operation } from './kernel/call.js';
import { chainPage } from './kernel/paging.js';
import type { Transaction } from './kernel/transaction.js';
import { View } from './kernel/view.js';
import { signed } from './runs.js';

interface Brief {
  schema: unknown;
  before: Persisted[];
}
type Try = Extraction['tries'][number] & { result?: unknown };
/** An extraction's blobs, parsed. */
type Papers = Brief & { tries: Try[] };

const NO_CHANGES = { added: [], removed: [], changed: [] };

async function papersOf({ store, pipeline }: View, extraction: ExtractionRecord): Promise<Papers> {
  const read = async (digest: string) => JSON.parse((await readBlob(store, pipeline, digest, 'extraction')).toString());
  return { ...(await read(extraction.brief)), tries: await Promise.all(extraction.tries.map(read)) };
}

function show(view: View, extraction: ExtractionRecord, { schema, before, tries }: Papers): Extraction {
  const last = tries.at(-1);
  const errors = last?.errors ?? [];
  return {
    ...extractionHead(extraction, view.position),
    before,
    prompt: takesAnswers(extraction) ? retryPrompt(schema, errors) : undefined,
    result:
      extraction.status === 'verified' || extraction.status === 'accepted'
        ? tries.findLast((each) => 'result' in each)?.result
        : undefined,
    errors,
    // A change that was later undone still happened.
    changes: tries.findLast(({ changes }) => anyChange(changes))?.changes ?? NO_CHANGES,
    tries: tries.map(({ result: _result, ...each }) => each),
    settled: extraction.settled,
  };
}

async function keep(tx: Transaction, value: Brief | Try): Promise<string> {
  const writer = tx.writer();
  const digest = await writer.add(JSON.stringify(value));
  await tx.attach(writer);
  return digest;
}

/** Stores the extraction, and keeps its stage and run in step. */
async function save(
  tx: Transaction,
  changed: Omit<ExtractionRecord, 'news'>,
  type: string,
  data?: object,
): Promise<ExtractionRecord> {
  const extraction = { ...changed, news: tx.next };
  const { id, stage, status } = extraction;
  const row = (await tx.load('stage', stage)) ?? NEW_STAGE;
  tx.put('extraction', id, extraction);
  tx.put('stage', stage, { ...row, extraction: isSettled(extraction) ? undefined : id, news: tx.next });
  const run = await tx.run(extraction.run);
  tx.putRun(touched(run, tx, isSettled(extraction) || takesAnswers(extraction) ? run.status : 'blocked'));
  tx.record({ type, run: run.id, data: { extraction: id, stage, status, ...data } });
  return extraction;
}

export const openExtraction: Operation<'openExtraction'> = async ({ graphs, schemas, newId, params, body, write }) => {
  await (await schemas()).assertUsable(body.schema);
  const id = newId('ext');
  return write(async (tx) => {
    const run = await tx.run(params.run);
    const { name: stage } = stageNamed(await graphs.of(tx.pipeline, run), body.stage);
    const row = await tx.load('stage', stage);
    const session =
      body.session ?? (row?.attempt === undefined ? undefined : (await tx.load('attempt', row.attempt))?.session);
    if (row?.extraction !== undefined) {
      // Its first baseline stands. Only a session that was missing can be added.
      let open = await tx.find('extraction', row.extraction);
      const papers = await papersOf(tx, open);
      if (open.status === 'no_session' && session !== undefined)
        open = await save(tx, { ...open, status: 'pending', session }, 'extraction.opened');
      return new Answer({ json: show(tx, open, papers) }, { status: 200 });
    }
    const brief = { schema: body.schema, before: body.before };
    const extraction = await save(
      tx,
      {
        id,
        run: run.id,
        chain: run.chain,
        rank: tx.next,
        stage,
        status: session === undefined ? 'no_session' : 'pending',
        createdAt: tx.now,
        maxTries: body.max_tries ?? EXTRACTION_DEFAULT_TRIES,
        session,
        brief: await keep(tx, brief),
        tries: [],
      },
      'extraction.opened',
    );
    return show(tx, extraction, { ...brief, tries: [] });
  });
};

function assertUnsettled(extraction: ExtractionRecord): void {
  if (isSettled(extraction))
    throw new Problem('extraction_closed', `The extraction ${extraction.id} is already ${extraction.status}.`);
}

export const submitExtraction: Operation<'submitExtraction'> = async ({
  store,
  schemas,
  pipeline,
  params,
  body,
  write,
}) => {
  const view = await View.of(store, pipeline);
  const { schema, before } = await papersOf(view, { ...(await view.find('extraction', params.extraction)), tries: [] });
  const verdict = await (await schemas()).judge(schema, body.output);
  const changes = compareOutputs(before, body.after);
  const submitted = digestOf([body.output, changes]);

  return write(async (tx) => {
    const open = await tx.find('extraction', params.extraction);
    const papers = await papersOf(tx, open);
    if (open.status === 'verified' && open.submitted === submitted) return show(tx, open, papers);
    assertUnsettled(open);
    if (open.status === 'no_session')
      throw new Problem(
        'no_session',
        `No agent session is recorded for the extraction ${open.id}, so no answer can be its own.`,
      );
    if (open.tries.length >= 2 * EXTRACTION_MAX_TRIES)
      throw new Problem(
        'extraction_closed',
        `The extraction ${open.id} is ${open.status}, and only an operator can settle it.`,
      );

    const session = body.session ?? open.session;
    const found = verdict.valid ? { errors: [], result: verdict.result } : { errors: verdict.errors };
    const attempt: Try = { at: isoTime(tx.now), session, output: body.output, changes, ...found };
    const status = statusAfterTry(open, verdict.valid, changes);
    const extraction = await save(
      tx,
      { ...open, status, session, submitted, tries: [...open.tries, await keep(tx, attempt)] },
      'extraction.tried',
    );
    return show(tx, extraction, { ...papers, tries: [...papers.tries, attempt] });
  });
};

export const settleExtraction: Operation<'settleExtraction'> = ({
  graphs,
  params,
  body: { decision, reason, as_of },
  write,
}) =>
  write(async (tx) => {
    const open = await tx.find('extraction', params.extraction);
    const papers = await papersOf(tx, open);
    const status = decision === 'accept' ? 'accepted' : 'restarted';
    if (open.status === status) return show(tx, open, papers);
    assertUnsettled(open);
    assertFresh(`The extraction ${open.id}`, open.news, as_of);
    if (decision === 'restart') {
      const stage = stageNamed(await graphs.of(tx.pipeline, await tx.run(open.run)), open.stage);
      await tx.apply(redo(tx, stage, stage.outputs, { reason }));
    }
    return show(
      tx,
      await save(tx, { ...open, status, settled: signed(tx, reason) }, 'extraction.settled', { reason }),
      papers,
    );
  });

export const getExtraction: Operation<'getExtraction'> = async ({ store, pipeline, params }) => {
  const view = await View.of(store, pipeline);
  const extraction = await view.find('extraction', params.extraction);
  return show(view, extraction, await papersOf(view, extraction));
};

export const listExtractions: Operation<'listExtractions'> = async ({ store, pipeline, params, query }) => {
  const view = await View.of(store, pipeline);
  const { items, next_cursor } = await chainPage(view, 'extraction', params.run, query);
  return { items: items.map((extraction) => extractionHead(extraction, view.position)), next_cursor };
};
