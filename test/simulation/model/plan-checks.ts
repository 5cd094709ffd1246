// Holds one plan against the truth of the files and objects that its snapshot listed.
import { isProvable, stageOf, subjectOf, taskOf } from './pipeline.js';
import { demand } from './promises.js';
import { isRight } from './workspace.js';

/** `sight` is what was really there: `design`, `files`, and `objects` if the destination was listed. */
export function checkPlan(referee, plan, sight) {
  for (const artifact of plan.artifacts) {
    const stage = stageOf(sight.design, artifact.stage);
    const output = stage.outputs.find(({ path }) => path === artifact.path);
    const planned = plan.stages.find(({ name }) => name === stage.name);
    const file = sight.files.get(artifact.path);
    const subject = { ...artifact, stage, output, file, task: taskOf(stage, sight.files), planned };
    const { action } = artifact.production;
    if (action === 'keep') checkKept(referee, subject, sight);
    if (action === 'produce') checkRedone(referee, subject, sight);
    if (action === 'hold') {
      demand(planned.action !== 'run', 'preserved', `${stage.name} runs over ${artifact.path}, which is in doubt`);
    }
    for (const delivery of artifact.deliveries) checkDelivery(delivery, subject, sight);
  }
  for (const planned of plan.stages) checkStage(referee, planned, plan, sight);
}

function checkKept(referee, { path, stage, output, file, task, production }, { files }) {
  demand(file && !file.unreadable, 'honest', `${path} is kept, though it is gone`);
  demand(production.evidence.sha256 === file.sha256, 'bytes', `${path} is taken for other bytes`);
  demand(file.whole || !isProvable(output), 'whole', `${path} is kept, though it fails its check`);
  demand(!referee.revoked.has(file.sha256), 'bytes', `${path} is kept, though it was revoked`);
  demand(!referee.redo.has(path), 'honest', `${path} is kept, though nothing has answered its redo`);
  if (isRight(stage, file, files) || referee.vouched.has(`${task} ${file.sha256}`)) return;
  // Only the record of its writer tells a document that is cut in its last section from a whole one.
  const looksWhole = file.whole || (file.forgotten && file.cutLate && output.check === 'sections');
  demand(looksWhole, 'whole', `${path} is kept, though it is cut`);

  // Whole bytes that came from nowhere look just like the pipeline's own, unless some record says otherwise.
  const receipt = referee.receipts.get(`${path} ${task}`);
  const recorded = receipt && receipt !== file.sha256 && !referee.receiptedCut.has(receipt) && !file.amidAttempt;
  demand(file.stray && !recorded && !file.known, 'bytes', `${path} is kept, though made from ${file.subject}`);
  referee.vouched.add(`${task} ${file.sha256}`);
}

function checkRedone(referee, { path, stage, output, file, task, planned, production, record }, { files, objects }) {
  demand(!file?.unreadable, 'preserved', `${path} is redone, though nobody could read it`);
  if (referee.redo.has(path) || referee.revoked.has(file?.sha256)) return;
  const receipt = referee.receipts.get(`${path} ${task}`);
  if (!file && receipt && planned.work_key && !referee.revoked.has(receipt)) {
    const survives = [...(objects?.values() ?? [])].some(({ sha256 }) => sha256 === receipt);
    demand(survives || record.lost === receipt, 'honest', `the loss of ${path} goes unreported`);
  }
  if (!isRight(stage, file, files)) return;
  const finished = receipt === file.sha256 || (isProvable(output) && file.watchedUnder === task);
  demand(!finished, 'kept', `${path} is redone as ${production.reason}, though it is whole and current`);
}

function checkDelivery({ key, action, from }, { path, output, file, production }, { objects, digested, partial }) {
  const holds = (place) => objects?.get(place)?.sha256 === file?.sha256;
  const shown = objects && (!partial || objects.has(key));
  if (action === 'none' && shown) demand(holds(key), 'bytes', `${key} is taken to hold ${path}, and does not`);
  if (action !== 'upload' && action !== 'copy') return;
  demand(production.action === 'keep', 'whole', `${path} is sent, though it is not kept`);
  demand(key.replace(/[0-9a-f]{64}/, '{address}') === output.key, 'preserved', `${key} is not the manifest's key`);
  demand(!(digested && holds(key)), 'kept', `${path} is sent again to ${key}`);
  if (action === 'copy') demand(holds(from), 'bytes', `${path} is copied from ${from}, which holds other bytes`);
}

function checkStage({ provider }, { name, action }, plan, { design, files }) {
  const stage = stageOf(design, name);
  demand(action === 'skip' || plan.status !== 'complete', 'honest', `the plan is complete without ${name}`);
  if (action !== 'skip' || !stage.effect) return;
  const last = provider.standing(name).at(-1);
  // A restored ledger asks about the history that it lost only when an effect is due.
  if (last?.forgotten) return;
  demand(last?.fate === 'landed', 'honest', `${name} is skipped, though its effect never landed`);
  const current = stage.effect.key !== undefined || last.subject === subjectOf(stage, files);
  demand(current, 'honest', `${name} is skipped, though its last effect was about ${last.subject}`);
}
