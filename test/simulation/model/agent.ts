// An agent whose work is done, and who is asked for its summary. Asking may make it act again.
import { call } from './network.js';

export const SUMMARY_TRIES = 2;
const SCHEMA = { type: 'object', required: ['sent'], properties: { sent: { type: 'integer' } } };

const SOUND_ANSWERS = ['{"sent": 1}', 'Here it is:\n```json\n{"sent": 1}\n```'];
const BAD_ANSWERS = { 'in prose': 'I sent it.', 'cut off': '{"sent": 1', 'of the wrong shape': '{"sent": "one"}' };

const FIRST_WORK = [
  { kind: 'message', id: 'hello' },
  { kind: 'commit', id: 'main', digest: 'a1' },
];
/** Each gives what has persisted afterwards. The last can only follow another. */
const SLIPS = {
  'sends its message again': (persisted) => [...persisted, FIRST_WORK[0]],
  'amends its commit': (persisted) => persisted.map((each) => (each.digest ? { ...each, digest: 'b2' } : each)),
  'deletes a message': (persisted) => persisted.filter((_, index) => index > 0),
  'undoes its slips': () => FIRST_WORK,
};

/** Opens the stage's extraction, or takes up the open one, and asks until there is no more to ask. */
export function* extractSummary(world, run, stage) {
  const { dice, persisted } = world;
  const listing = () => {
    const items = persisted.get(stage) ?? FIRST_WORK;
    return dice.percent(50) ? items : items.toReversed();
  };
  const session = world.strikes('agent') && dice.percent(20) ? undefined : `session-${stage}`;
  if (!session) world.fault('summary: its session is lost', stage);
  const body = { stage, session, schema: SCHEMA, before: listing(), max_tries: SUMMARY_TRIES };
  let { id, status } = yield* call(world, { route: 'openExtraction', params: { run }, body });

  // A careless caller asks once more after it was told to stop.
  const asksAnyway = () => (status === 'effects_changed' || status === 'exhausted') && world.strikes('agent');
  while (status === 'pending' || status === 'retry' || asksAnyway()) {
    yield;
    const slip =
      world.strikes('agent') && dice.pick(Object.keys(SLIPS).slice(0, persisted.has(stage) ? undefined : -1));
    if (slip) persisted.set(stage, SLIPS[slip](persisted.get(stage) ?? FIRST_WORK));
    if (slip) world.fault(`summary: the agent ${slip}`, stage);
    const flaw = world.strikes('agent') && dice.pick(Object.keys(BAD_ANSWERS));
    if (flaw) world.fault(`summary: ${flaw}`, stage);
    const answer = { output: flaw ? BAD_ANSWERS[flaw] : dice.pick(SOUND_ANSWERS), after: listing() };
    const params = { run, extraction: id };
    ({ status } = yield* call(world, { route: 'submitExtraction', params, body: answer, sound: !flaw }));
  }
}
