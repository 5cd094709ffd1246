// One history: a time of faults, then a calm in which the run must commit.
import { FAULTS } from './faults.js';
import { isProvable, lineageOf, manifestOf, stageOf, subjectOf } from './pipeline.js';
import { demand } from './promises.js';
import { look, runner } from './runner.js';
import { drawUpheavals } from './upheavals.js';
import { LEASE_SECONDS } from './worker.js';
import { entriesOf } from './workspace.js';

const ACTORS_MAX = 3;
/** Three stages, each held, settled, approved, run and delivered in turns of their own, need fewer. */
const CALM_TURNS_MAX = 25;

export async function playHistory(world) {
  const { dice } = world;
  if (dice.percent(12)) await inherit(world);
  if (dice.percent(45)) await startWell(world);
  const length = 10 + dice.below(50);
  const upheavals = drawUpheavals(world, length);
  for (; world.moves < length; world.moves++) {
    await move(world);
    for (const { move, happen } of upheavals) if (move === world.moves) await happen(world);
  }
  await calm(world);
  await checkPurity(world);
}

/** The pipeline ran before it had a ledger. Its effects may have landed, where some output is left to show it. */
async function inherit(world) {
  const { design, workspace, provider, dice } = world;
  const leavesTrace = (name) => !stageOf(design, name).fresh && stageOf(design, name).outputs.some(isProvable);
  for (const stage of design.stages) {
    for (const { path } of stage.outputs) workspace.produce(stage, path, workspace.files, {});
    const traced = stage.needs.some((name) => leavesTrace(name) && stageOf(design, name).needs.length === 0);
    if (!stage.effect || stage.effect.idempotent === true || stage.fresh || !traced || dice.percent(30)) continue;
    const [subject, lineage] = [subjectOf(stage, workspace.files), lineageOf(design, stage, workspace.files)];
    provider.land(provider.allow({ stage, key: stage.effect.key ?? `${stage.name}:1`, number: 1, subject, lineage }));
  }
  world.fault('ledger: starts after an earlier run');
  await world.undisturbed(look);
}

/** A first runner gets as far as its work, so that more faults strike where there is something to lose. */
async function startWell(world) {
  const first = world.spawn(runner);
  world.faulty = false;
  while (!first.ended && first.request?.route !== 'startAttempt') await world.step(first);
  world.faulty = true;
}

async function move(world) {
  const { dice, network } = world;
  world.advance(dice.below(2));
  if (dice.percent(world.faultPercent)) return strike(world);
  if (network.late.length > 0 && dice.percent(10)) return deliverLate(world);
  const awake = world.actors.filter(({ wakesAt }) => wakesAt <= world.moves);
  const rival = world.actors.length < ACTORS_MAX && dice.percent(world.rivalPercent);
  return world.step(awake.length === 0 || rival ? world.spawn(runner) : dice.pick(awake));
}

async function strike(world) {
  const family = world.dice.pick(world.families.filter((name) => FAULTS[name]));
  if (!family) return;
  const [name, befall] = world.dice.pick(Object.entries(FAULTS[family]));
  const target = befall(world);
  if (target) world.fault(`${family}: ${name}`, target);
  if (family === 'service') await world.network.housekeep();
}

function deliverLate({ network, dice, tell }) {
  tell?.('a late request arrives');
  return network.deliver(network.late.splice(dice.below(network.late.length), 1)[0]);
}

async function calm(world) {
  const { workspace, network } = world;
  world.faulty = false;
  world.tell?.('faults stop');
  while (world.actors.length > 0) await world.step(world.dice.pick(world.actors));
  while (network.late.length > 0) await deliverLate(world);
  world.advance(200);
  for (const [path, file] of workspace.files) workspace.files.set(path, Object.assign({}, file, { unreadable: false }));
  for (let turn = 0; turn < CALM_TURNS_MAX; turn++) {
    if ((await world.complete(world.spawn(runner))).committed) return;
    world.advance(LEASE_SECONDS);
  }
  demand(false, 'recovers', `there is no commit after ${CALM_TURNS_MAX} turns`);
}

/** After a restart, a stored plan reads as it did, and a listing gives one plan in whatever order it comes. */
async function checkPurity({ network, referee, dice, design, workspace }) {
  network.restart();
  const { id, run, plan } = dice.pick([...referee.snapshots.values()].filter(({ droppable }) => !droppable));
  const { text } = await network.read({ route: 'getPlan', params: { run, snapshot: id } });
  demand(text && JSON.stringify(JSON.parse(text)) === JSON.stringify(plan), 'pure', `the plan of ${id} has changed`);
  if (!dice.percent(20)) return;
  const files = [...workspace.files.values()].flatMap((file) => entriesOf(file));
  const preview = (listed) =>
    network.read({ route: 'previewPlan', body: { manifest: manifestOf(design), files: listed } });
  const same = (await preview(files)).text === (await preview(files.toReversed())).text;
  demand(same, 'pure', 'the order of a listing changes its plan');
}
