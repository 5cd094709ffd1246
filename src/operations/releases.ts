// Release receipts: written at a commit, exported, and imported into another ledger.
import type { Release } from '../contract/evidence.js';
import { toChecksumList, toInToto } from '../core/formats/release.js';
import { type Offer, takeReceipts } from '../core/intake.js';
import { isoTime } from '../core/ledger.js';
import { pathKey } from '../core/paths.js';
import { Problem, quote } from '../core/problem.js';
import type { Source } from '../core/reconcile.js';
import type { RunRecord } from '../core/records.js';
import { importEffect, releaseArtifact, releaseHead } from '../core/release.js';
import { Document, jsonWith, type Pieces, slices, writeDocument } from './documents.js';
import { Answer, type Operation } from './kernel/call.js';
import { openAndRecent } from './kernel/paging.js';
import type { Transaction } from './kernel/transaction.js';
import { View } from './kernel/view.js';
import { statusCounts } from './receipts.js';

type Head = Pick<Release, 'stages' | 'effects'>;

/** Nothing in the document names the run, so an unchanged release is stored once. */
export async function writeRelease(tx: Transaction, run: RunRecord, source: Source): Promise<string> {
  const head = await tx.apply(releaseHead(tx, source, await openAndRecent(tx, 'effect', run.chain)));
  function* pages() {
    for (const page of slices(source.artifacts)) yield page.map((artifact) => releaseArtifact(source.graph, artifact));
  }
  const writer = tx.writer();
  const digest = await writeDocument(writer, head, pages());
  await tx.attach(writer);
  return digest;
}

async function openRelease({ store, pipeline }: View, { id, status, manifest, release }: RunRecord) {
  if (!release)
    throw new Problem('not_found', `The run ${quote(id)} is ${status}, so it has no release receipt.`, {
      hint: 'Commit it first.',
    });
  const document = await Document.open<Release['artifacts'][number], Head>(
    store,
    pipeline,
    release.receipt,
    'release receipt',
  );
  const fields = {
    pipeline,
    run: id,
    manifest_digest: manifest,
    snapshot: release.snapshot,
    committed_at: isoTime(release.at),
    ...document.head,
  };
  return { fields, document };
}

export async function* releaseJson(view: View, run: RunRecord): Pieces {
  const { fields, document } = await openRelease(view, run);
  yield* jsonWith(fields, { artifacts: document.json() });
}

export const getRelease: Operation<'getRelease'> = async ({ store, pipeline, params, query: { format = 'json' } }) => {
  const view = await View.of(store, pipeline);
  const { fields, document } = await openRelease(view, await view.run(params.run));
  if (format === 'json') return new Answer({ text: jsonWith(fields, { artifacts: document.json() }) });
  const release = { ...fields, artifacts: await document.items() };
  if (format === 'sha256sum') return new Answer({ text: toChecksumList(release), type: 'text/plain' });
  return new Answer({ text: JSON.stringify(toInToto(release)), type: 'application/vnd.in-toto+json' });
};

export const importRelease: Operation<'importRelease'> = ({ graphs, params, body: { release }, write }) =>
  write(async (tx) => {
    if (release.pipeline !== tx.pipeline) {
      throw new Problem(
        'invalid_request',
        `The release is of the pipeline ${quote(release.pipeline)}, and this run is of ${quote(tx.pipeline)}.`,
      );
    }
    const run = await tx.run(params.run);
    const graph = await graphs.of(tx.pipeline, run);
    const stages = new Map(release.stages.map((stage) => [stage.name, stage]));
    const produced = release.artifacts.map(({ path, stage, sha256, size, measured }): Offer => {
      const { definition, inputs } = stages.get(stage) ?? {};
      return {
        kind: 'production',
        path,
        sha256,
        size,
        measured,
        definition,
        inputs,
        found: true,
        sidecar: definition ? undefined : true,
      };
    });
    // A publication binds its location, so one made elsewhere says nothing of this manifest's destination.
    const published = release.artifacts.flatMap(({ path, sha256, size, deliveries }) =>
      deliveries
        .filter(
          ({ destination, location }) =>
            graph.manifest.destinations?.[destination] === location && graph.artifacts.has(pathKey(path)),
        )
        .map(
          ({ destination, key, generation }): Offer => ({
            kind: 'publication',
            path,
            sha256,
            size,
            destination,
            key,
            generation,
          }),
        ),
    );
    const results = (await tx.apply(takeReceipts(tx, graph, run.chain, [...produced, ...published]))).slice(
      0,
      produced.length,
    );
    if (tx.changed)
      tx.record({ type: 'release.imported', run: run.id, data: { from: release.run, ...statusCounts(results) } });

    let effects = 0;
    for (const effect of release.effects) {
      if (!(await tx.apply(importEffect(tx, { graph, run, release, effect, principal: tx.principal })))) continue;
      tx.record({
        type: 'effect.imported',
        run: run.id,
        data: { key: effect.key, stage: effect.stage, from: release.run },
      });
      effects++;
    }
    return { results, effects };
  });
