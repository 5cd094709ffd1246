// RELICT_FUZZ_REQUESTS=200000 is the long mode, and RELICT_FUZZ_SEED starts elsewhere.
import { afterAll, expect, it } from 'vitest';
import { tour, urlOf } from '../../scripts/openapi/tour.js';
import { api } from '../support/api.js';
import { generator } from './generator.js';
import { misfit, OPERATIONS, OPERATOR } from './support.js';

/** Few enough for one store that cancellations and freezes have not yet closed every door. */
const REQUESTS_PER_SEED = 500;
const FIRST_SEED = Number(process.env.RELICT_FUZZ_SEED ?? 1);
const REQUESTS = Number(process.env.RELICT_FUZZ_REQUESTS ?? 3000);
const SEEDS = Array.from({ length: Math.ceil(REQUESTS / REQUESTS_PER_SEED) }, (_, index) => FIRST_SEED + index);
const API = OPERATIONS.filter(({ path }) => path.startsWith('/v1/'));
/** The field that names what each route creates. */
const CREATES = { createRun: 'run', createSnapshot: 'snapshot', startAttempt: 'attempt', openExtraction: 'extraction' };

const tally = { accepted: 0, refused: 0 };
afterAll(() => process.stderr.write(`Generated requests: ${tally.accepted} accepted, ${tally.refused} refused.\n`));

function faultOf(operation, { statusCode, headers, body }) {
  if (statusCode >= 500) return 'a server error';
  const type = headers['content-type'].split(';')[0];
  const documented = operation.responses[statusCode];
  if (!documented?.content[type]) return `an undocumented ${statusCode} ${type}`;
  const reply = type.endsWith('json') ? JSON.parse(body) : body;
  if (statusCode >= 400 && !documented.description.includes(`\`${reply.code}\``))
    return `an undocumented ${reply.code}`;
  return misfit(documented.content[type].schema, reply);
}

it.each(SEEDS)('answers generated requests as the OpenAPI file says, seed %i', async (seed) => {
  let ids = 0;
  const { app, clock, logs } = await api({ token: OPERATOR, newId: (prefix) => `${prefix}_${++ids}` });
  const exchanges = await tour(app, OPERATOR);
  const send = (operation, { params, query, type, text, key }) => {
    const headers = {
      authorization: `Bearer ${OPERATOR}`,
      ...(type && { 'content-type': type }),
      ...(key && { 'idempotency-key': key }),
    };
    return app.inject({
      method: operation.method,
      url: urlOf({ route: operation.operationId, params, query }),
      headers,
      payload: text,
    });
  };
  // The tour closes its runs. Its requests are aimed at an open one too, so that they get past that refusal.
  const { manifest } = exchanges.find(({ route }) => route === 'createRun').body;
  await send(
    API.find(({ operationId }) => operationId === 'createRun'),
    { type: 'application/json', text: JSON.stringify({ id: 'open', manifest }) },
  );
  const reaimed = exchanges
    .filter(({ params }) => params?.run)
    .map((each) => ({ ...each, params: { ...each.params, run: 'open' } }));
  const { request, pick, learn } = generator(seed, [...exchanges, ...reaimed, ...reaimed]);

  const faults = [];
  for (let count = 0; count < REQUESTS_PER_SEED; count++) {
    const operation = pick(API);
    const { operationId } = operation;
    const made = request(operation);
    // Cancelling, freezing or continuing the open run early would leave little to test.
    if (count < 0.7 * REQUESTS_PER_SEED && /^(cancel|freeze)/.test(operationId))
      made.params = { run: 'nightly-0131', pipeline: 'other' };
    // A URL cannot say these: they would name another route.
    if (Object.values(made.params).some((value) => /^\.{1,2}$/.test(value))) continue;
    const reply = await send(operation, made);
    tally[reply.statusCode < 300 ? 'accepted' : 'refused'] += 1;
    const fault = faultOf(operation, reply);
    if (fault) faults.push({ operationId, fault, sent: JSON.stringify(made).slice(0, 1500), log: logs.at(-1) });
    else if (reply.statusCode === 201 && CREATES[operationId]) learn({ [CREATES[operationId]]: reply.json().id });
    clock.advance(pick([0, 0, 0, 1, 5]));
  }
  expect(faults).toEqual([]);
});
