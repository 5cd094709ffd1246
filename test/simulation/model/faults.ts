// What may befall the world between two steps. Each belongs to a family, which a history enables or not.
import { folderWith, isFolder, MEMBER_FAULTS } from './folders.js';
import { LEASE_SECONDS } from './worker.js';

function anyOutput(world, suits = () => true) {
  const outputs = world.design.stages.flatMap((stage) => stage.outputs.map(({ path }) => ({ stage, path })));
  const { stage, path } = world.dice.pick(outputs.filter(({ path }) => suits(path))) ?? {};
  const file = world.workspace.files.get(path);
  return file && { path, file, truth: { ...world.referee.circumstances(stage), watchedUnder: undefined } };
}

const onOutput = (damage) => (world) => {
  const target = anyOutput(world);
  if (target) damage(world, target);
  return target?.path;
};

const onMembers = (change) => (world) => {
  const { path, file, truth } = anyOutput(world, isFolder) ?? {};
  const untouched = file?.members.map((member) => ({ generation: file.generation, ...member }));
  const members = untouched && change(untouched, world.newName('foreign'));
  return members && world.workspace.put(path, { ...truth, ...folderWith(members) }).path;
};

const onActor = (harm) => (world) => {
  const actor = world.dice.pick(world.actors);
  if (actor) harm(world, actor);
  return actor?.name;
};

const onStage = (field) => (world) => {
  const { design, dice } = world;
  const edited = dice.pick(design.stages);
  const version = ((edited[field] + dice.below(2)) % 3) + 1;
  const stages = design.stages.map((stage) => (stage === edited ? { ...stage, [field]: version } : stage));
  world.design = { ...design, stages };
  return `${edited.name} to ${version}`;
};

/** By family and name. Each gives what it struck, or nothing if there was nothing to strike. */
export const FAULTS = {
  worker: {
    crashes: onActor((world, actor) => world.end(actor)),
    'crashes, and time passes': onActor((world, actor) => {
      world.end(actor);
      world.advance(LEASE_SECONDS + 1);
    }),
    lingers: onActor((world, actor) => {
      actor.wakesAt = world.moves + 4 + world.dice.below(25);
      world.advance(LEASE_SECONDS + 1);
    }),
    stalls: onActor((world, actor) => {
      actor.wakesAt = world.moves + 2 + world.dice.below(12);
    }),
  },
  file: {
    deleted: onOutput(({ workspace }, { path }) => workspace.files.delete(path)),
    cut: onOutput(({ workspace }, { path, file, truth }) =>
      workspace.write(path, file.sha256, { ...truth, whole: false }),
    ),
    swapped: onOutput((world, { path, truth }) => world.workspace.write(path, world.newName('foreign'), truth)),
    'put back to an old version': onOutput(({ workspace, dice, referee }, { path, truth }) => {
      const old = dice.pick(workspace.former.filter((file) => file.path === path));
      if (old) workspace.put(path, { ...old, ...truth, known: referee.hasReceipt(old.sha256) });
    }),
    unreadable: onOutput(({ workspace }, { path, file }) =>
      workspace.files.set(path, { ...file, unreadable: true, watchedUnder: undefined }),
    ),
  },
  folder: Object.fromEntries(
    Object.entries(MEMBER_FAULTS).map(([name, change]) => [`a member is ${name}`, onMembers(change)]),
  ),
  source: {
    edited(world) {
      const path = world.dice.pick(world.dice.pick(world.design.stages).sources);
      const version = world.dice.below(3);
      return path && world.workspace.write(path, version) && `${path} to ${version}`;
    },
    deleted(world) {
      const path = world.dice.pick(world.dice.pick(world.design.stages).sources);
      const file = world.workspace.files.get(path);
      if (!file) return undefined;
      world.workspace.files.delete(path);
      world.later(1 + world.dice.below(20), `${path} is back`, () => world.workspace.put(path, file));
      return path;
    },
  },
  manifest: {
    'recipe edited': onStage('recipe'),
    'command edited': onStage('command'),
    'destination moved'(world) {
      world.design = { ...world.design, location: world.design.location === './site' ? './mirror' : './site' };
      return world.design.location;
    },
  },
  destination: {
    'object deleted'({ workspace, design, dice }) {
      const key = dice.pick([...workspace.site(design.location).keys()]);
      return workspace.site(design.location).delete(key) && key;
    },
    'object swapped'({ workspace, design, dice }) {
      const object = dice.pick([...workspace.site(design.location).values()]);
      return object && workspace.store(design.location, object.key, { ...object, sha256: 'f'.repeat(64) }).key;
    },
  },
  service: {
    restarts(world) {
      world.network.restart();
      return 'now';
    },
    idles(world) {
      world.advance(100);
      return 'for 100 s';
    },
  },
};
