// A short way to tell the service a story: files by name and content, and verdicts as "action:reason".
import { api } from './api.js';
import { freshDb } from './store.js';
import { sha } from './workspace.js';

const bytes = (content) => ({ size: Buffer.byteLength(content), sha256: sha(content) });

export const file = (path, content = path, more = {}) => ({ path, ...bytes(content), ...more });
/** A table that has the 10 rows which `step` expects, unless told otherwise. */
export const csv = (name, content = name, rows = 10, more = {}) =>
  file(`${name}.csv`, content, { measured: { rows }, ...more });
export const stored = (key, content, more = {}) => ({ key, ...bytes(content), ...more });

export function receipt({ path, size, sha256, measured, generation }, inputs = [], more = {}) {
  const digests = Object.fromEntries(inputs.map((input) => [input.path, input.sha256]));
  return { kind: 'production', path, size, sha256, measured, generation, inputs: digests, ...more };
}
export const transfer = ({ path, size, sha256 }, more = {}) => ({
  path,
  size,
  sha256,
  destination: 'web',
  outcome: 'delivered',
  ...more,
});
export const publication = ({ path, size, sha256 }, more = {}) => ({
  kind: 'publication',
  path,
  size,
  sha256,
  destination: 'web',
  ...more,
});

/** A stage that makes NAME.csv, of 10 rows. */
export const step = (name, more = {}, output = {}) => ({
  name,
  outputs: [{ path: `${name}.csv`, checks: [{ property: 'rows', expected: 10 }], ...output }],
  ...more,
});
export const shipped = (name, more = {}, key?) => step(name, more, { deliver: [{ destination: 'web', key }] });
export const manifestOf = (stages, more = {}) => ({
  pipeline: 'orders',
  destinations: { web: './public' },
  stages,
  ...more,
});

const verdict = ({ action, reason }) => `${action}:${reason}`;

export function reading(plan) {
  const artifact = (name) => plan.artifacts.find(({ path }) => path === name || path === `${name}.csv`);
  const stageOf = (name) => plan.stages.find((stage) => stage.name === name);
  return {
    ...plan,
    artifact,
    stageOf,
    made: (name) => verdict(artifact(name).production),
    evidence: (name) => artifact(name).production.evidence,
    sent: (name) => verdict(artifact(name).deliveries[0]),
    stage: (name) => verdict(stageOf(name)),
  };
}

export async function runOf(service, stages, manifest = {}, more = {}) {
  const run = await service.run(manifestOf(stages, manifest), more);
  const look = async (files, web?, rest = {}) =>
    reading(await run.plan(files, { destinations: web && { web }, ...rest }));
  return {
    ...run,
    service,
    look,
    /** The status and body of a POST that may be refused. */
    ask: (path, body?) => service.post(run.base + path, body),
    refusal: async (path, body?) => (await service.post(run.base + path, body)).body.code,
    status: async () => (await run.get()).status,
    record: async (...receipts) => (await run.post('/receipts', { receipts })).results,
    report: (...deliveries) => run.post('/deliveries', { deliveries }),
    rule: (ruling, { path, sha256 }, rest = {}) =>
      run.post('/rulings', { ruling, path, sha256, reason: 'checked', ...rest }),
    reconcile: async (files, web?) => run.post('/reconciliations', { snapshot: (await look(files, web)).snapshot }),
    commit: async (files, web?) => run.post('/commit', { snapshot: (await look(files, web)).snapshot }),
    /** Another run of the pipeline, which continues this one unless told otherwise. */
    next: (others = stages, rest = { continues: run.id }, changes = manifest) => runOf(service, others, changes, rest),
    async attempt(stage, files = [], rest = {}) {
      const attempt = await run.post('/attempts', { stage, worker: 'worker', files, ...rest });
      const post = (path, body) => run.post(`/attempts/${attempt.id}${path}`, body);
      return {
        ...attempt,
        beat: (body = {}) => post('/heartbeat', body),
        finish: (after = files, outcome = 'succeeded') => post('/finish', { outcome, files: after }),
        stop: () => post('/stopped', { proof: 'the process is gone' }),
        begin: (body = {}) =>
          run.post('/effects', { attempt: attempt.id, key: 'pay-1', kind: 'payment', payload: { cents: 5 }, ...body }),
      };
    },
    tell: async (key, outcome, source = 'worker', rest = {}) =>
      (
        await run.post(`/effects/${encodeURIComponent(key)}/evidence`, {
          try: 1,
          outcome,
          source,
          proof: 'the log',
          ...rest,
        })
      ).effect,
    async decide(key, decision, rest = {}) {
      const path = `/effects/${encodeURIComponent(key)}`;
      const { payload_digest } = await run.get(path);
      return (await run.post(`${path}/approvals`, { payload_digest, decision, ...rest })).effect;
    },
  };
}

/** `const { serve, start } = scenes(engine)`: a new service on a new database, with or without a first run. */
export function scenes(engine) {
  const serve = async (options = {}) => api({ db: await freshDb(engine), ...options });
  return { serve, start: async (stages, manifest?) => runOf(await serve(), stages, manifest) };
}
