import { controlPackMarkdown } from '../core/control-pack/markdown.js';
import { controlPack } from '../core/control-pack/pack.js';
import { PAGE_MAX_ITEMS } from '../core/limits.js';
import { Answer, type Operation } from './kernel/call.js';
import { openAndRecent } from './kernel/paging.js';
import { View } from './kernel/view.js';
import { restraintsOn } from './restore.js';
import { findArtifacts, openPlan, openStages } from './stored-plans.js';

export const getControlPack: Operation<'getControlPack'> = async ({ store, graphs, pipeline, params, query }) => {
  const view = await View.of(store, pipeline);
  const run = await view.run(params.run);
  const snapshot = run.plan && (await view.load('snapshot', run.plan.snapshot));
  const commit = snapshot?.dropped ? undefined : snapshot?.commit;
  const lost = commit?.totals.lost
    ? await findArtifacts(await openPlan(view, commit), { lost: true }, 0, PAGE_MAX_ITEMS)
    : undefined;
  const pack = await view.apply(
    controlPack(view, {
      pipeline,
      run,
      graph: await graphs.of(pipeline, run),
      frozen: (await restraintsOn(view, run)).frozen,
      stages: commit ? await (await openStages(view, commit)).items() : [],
      stagesWithLoss: new Set(lost?.found.map(({ stage }) => stage)),
      effects: await openAndRecent(view, 'effect', run.chain),
      attempts: (await openAndRecent(view, 'attempt', run.chain)).filter(({ chain }) => chain === run.chain),
      extractions: await openAndRecent(view, 'extraction', run.chain),
    }),
  );
  return query.format === 'markdown' ? new Answer({ text: controlPackMarkdown(pack), type: 'text/markdown' }) : pack;
};
