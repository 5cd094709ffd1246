// What befalls the service as a whole, at moves that are drawn when a history begins.
import { demand } from './promises.js';
import { look } from './runner.js';

/** Gives `{move, happen}` for each upheaval of a history that is `length` moves long. */
export function drawUpheavals(world, length) {
  const { dice, families } = world;
  const agenda = [];
  const add = (happen, from = 0, to = length) => {
    const move = from + dice.below(to - from);
    agenda.push({ move, happen });
    return move;
  };
  if (families.includes('restore')) {
    const backedUp = add(backUp, 0, Math.ceil(length * 0.6));
    const restored = add(restore, Math.min(backedUp + 8, length - 1));
    if (dice.percent(15)) add(backUp, restored);
    if (dice.percent(25)) add(restore, restored);
  }
  if (families.includes('clock')) for (let left = 1 + dice.below(3); left > 0; left--) add(jump);
  if (families.includes('retention')) add(retain, Math.floor(length / 2));
  return agenda;
}

function backUp(world) {
  const { ledger, referee, provider, workspace } = world;
  world.tell?.('the ledger is backed up');
  ledger.backUp();
  world.backup = { referee: referee.save(), provider: provider.save(), files: new Map(workspace.files) };
}

/** Requests on their way are lost. Runners go on with what they are doing, and end when they next need the service. */
async function restore(world) {
  const { ledger, network, referee, provider, workspace, backup } = world;
  world.fault('ledger: restored');
  for (const actor of world.actors) actor.cutOff = true;
  network.late = [];
  referee.revert(backup.referee);
  if (provider.revert(backup.provider)) world.fault('ledger: restored, forgetting an effect');
  for (const stage of world.design.stages) {
    for (const file of stage.outputs.flatMap(({ path }) => workspace.files.get(path) ?? [])) {
      if (file === backup.files.get(file.path)) continue;
      const unseen = { ...referee.circumstances(stage), watchedUnder: undefined, forgotten: true };
      Object.assign(file, unseen, { known: referee.hasReceipt(file.sha256) });
    }
  }
  world.advance(1 + world.dice.below(40));
  await ledger.restore();
  network.reopen();
}

/** The server is in use on both sides of the jump, so it can notice. */
async function jump(world) {
  const use = () => world.network.read({ route: 'sweep', body: {} });
  await use();
  const seconds = world.clock.jump(world.dice);
  world.fault(`clock: jumps ${seconds > 0 ? 'forward' : 'back'}`, `${Math.abs(seconds)} s`);
  await use();
}

/** Drops all that it may. What the ledger then decides of the same files, and its releases, must be as before. */
async function retain(world) {
  const { network, referee, clock, design } = world;
  if (referee.closed.size === 0) return;
  // After the clock is set back, the time of the last event still decides what has expired, until the next event.
  if (clock.setBackAt) await world.undisturbed(look);
  const before = await decisions(world);
  const body = { pipeline: design.pipeline, before: new Date(clock.shown + 1).toISOString() };
  const { snapshots } = await network.deliver({ route: 'retain', body });
  if (snapshots > 0) world.fault('ledger: old snapshots dropped');
  demand((await decisions(world)) === before, 'pure', 'retention changes a later decision');
}

async function decisions(world) {
  const { plan } = await world.undisturbed(look);
  const verdict = ({ action, reason }) => `${action} ${reason}`;
  const releases = [];
  for (const [run, status] of world.referee.closed) {
    if (status === 'committed') releases.push(await world.network.read({ route: 'getRelease', params: { run } }));
  }
  return JSON.stringify([
    plan.stages.map((stage) => [verdict(stage), stage.work_key, stage.effect]),
    plan.artifacts.map(({ production, deliveries, record }) => [verdict(production), deliveries.map(verdict), record]),
    releases,
  ]);
}
