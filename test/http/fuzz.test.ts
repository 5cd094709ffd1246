// RELICT_FUZZ_REQUESTS=40000 is the long mode, and RELICT_FUZZ_SEED starts elsewhere.
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { inject, tour } from '../../scripts/openapi/tour.js';
import { api } from '../support/api.js';
import { ENGINES, freshDb } from '../support/store.js';
import { generator } from './generator.js';
import { misfit, OPERATIONS, OPERATOR } from './support.js';

/** After many more, cancellations and freezes have closed every door of a store. */
const REQUESTS_PER_SEED = 200;
const FIRST_SEED = Number(process.env.RELICT_FUZZ_SEED ?? 1);
const REQUESTS = Number(process.env.RELICT_FUZZ_REQUESTS ?? 2000);
const SEEDS = Array.from({ length: Math.ceil(REQUESTS / REQUESTS_PER_SEED) }, (_, index) => FIRST_SEED + index);
/** The field that names what each route creates. */
const CREATES = { createRun: 'run', createSnapshot: 'snapshot', startAttempt: 'attempt', openExtraction: 'extraction' };

/** Ids are counted, so that those of the whole tour are also those of any part of it. */
function countingApi(options) {
  let ids = 0;
  return api({ ...options, token: OPERATOR, newId: (prefix) => `${prefix}_${++ids}` });
}

function faultOf(operation, { statusCode, headers, body }) {
  if (statusCode >= 500) return 'a server error';
  const type = headers['content-type'].split(';')[0];
  const documented = operation.responses[statusCode];
  if (!documented?.content[type]) return `an undocumented ${statusCode} ${type}`;
  const reply = type.endsWith('json') ? JSON.parse(body) : body;
  if (statusCode >= 400 && !documented.description.includes(reply.code)) return `an undocumented ${reply.code}`;
  return misfit(documented.content[type].schema, reply);
}

let story;
beforeAll(async () => {
  const { app, close } = await countingApi({ shared: true });
  // Tokens have random ids, which would make a seed mean something else each time.
  const steady = (each) => (each.params?.token ? { ...each, params: { token: 'tok_1' } } : each);
  story = (await tour(app, OPERATOR).finally(close)).map(steady);
});

describe.each(ENGINES)('on %s', (engine) => {
  const tally = { accepted: 0, refused: 0 };
  afterAll(() =>
    process.stderr.write(`Requests on ${engine}: ${tally.accepted} accepted, ${tally.refused} refused.\n`),
  );

  it.each(SEEDS)('answers generated requests as the OpenAPI file says, seed %i', async (seed) => {
    const { app, clock, logs } = await countingApi({ db: await freshDb(engine) });
    const { request, below, chance, pick, learn } = generator(seed, story);
    // Stopping the tour midway leaves a live lease, an open snapshot or an ambiguous effect to aim at.
    const steps = 3 + below(story.length - 3);
    await tour(app, OPERATOR, { steps });
    const nearby = story.slice(steps - 3, steps + 4);

    const faults = [];
    for (let count = 0; count < REQUESTS_PER_SEED; count++) {
      const real = pick(chance(50) ? nearby : story);
      const operation = OPERATIONS.find(({ operationId }) => operationId === real.route);
      const call = request(operation, real);
      const reply = await inject(app, OPERATOR, call);
      tally[reply.statusCode < 300 ? 'accepted' : 'refused'] += 1;
      const fault = faultOf(operation, reply);
      if (fault) faults.push({ route: call.route, fault, call: JSON.stringify(call).slice(0, 2000), log: logs.at(-1) });
      else if (reply.statusCode === 201 && CREATES[call.route]) learn({ [CREATES[call.route]]: reply.json().id });
      clock.advance(pick([0, 0, 0, 1, 5]));
    }
    expect(faults).toEqual([]);
  });
});
