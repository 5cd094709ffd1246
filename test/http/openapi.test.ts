import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { BASELINE_FILE, breakingChanges, promisesOf } from '../../scripts/openapi/breaking.mjs';
import { generate } from '../../scripts/openapi/generate.js';
import { api } from '../support/api.js';
import { DOCUMENT, misfit, OPERATIONS } from './support.js';

describe('openapi/openapi.json', () => {
  it('is what "npm run openapi" writes', async () => {
    expect(DOCUMENT).toEqual(await generate());
  });

  it('is what the server hands out', async () => {
    expect((await (await api()).request('GET', '/openapi.json')).body).toEqual(DOCUMENT);
  });

  it('keeps every promise of format 1', () => {
    expect(breakingChanges(JSON.parse(readFileSync(BASELINE_FILE, 'utf8')), DOCUMENT)).toEqual([]);
  });

  it.each(OPERATIONS.filter(({ path }) => path.startsWith('/v1/')))(
    'has true examples of $operationId',
    (operation) => {
      for (const [status, part] of [['request', operation.requestBody], ...Object.entries(operation.responses)]) {
        for (const [type, { schema, example }] of Object.entries(part?.content ?? {})) {
          if (status >= 400 && !example) continue;
          expect(example, `${status} ${type}`).toBeDefined();
          expect(misfit(schema, example), `${status} ${type}`).toBeUndefined();
        }
      }
    },
  );
});

describe('the check for breaking changes', () => {
  const changesAfter = (edit) => {
    const document = structuredClone(DOCUMENT);
    edit(document.components.schemas, document.paths['/v1/runs'], document);
    return breakingChanges(promisesOf(DOCUMENT), document).join('\n');
  };

  it.each([
    ['GET /v1/runs: it was removed', (_, runs) => delete runs.get],
    ['needs more rights', (_, runs) => (runs.post['x-role'] = 'operator')],
    ['200 was removed', (_, runs) => delete runs.post.responses[200]],
    ['parameters.pipeline was removed', (_, runs) => runs.get.parameters.shift()],
    ['parameters.pipeline became required', (_, runs) => (runs.get.parameters[0].required = true)],
    ['stages[].summary was removed', ({ Stage }) => delete Stage.properties.summary],
    ['stages[].run became required', ({ Stage }) => Stage.required.push('run')],
    ['stages[].run no longer takes one of its forms', ({ Stage }) => Stage.properties.run.anyOf.pop()],
    ['name has a stricter maxLength', ({ Stage }) => (Stage.properties.name.maxLength = 10)],
    ['outcome takes fewer values', ({ Delivery }) => Delivery.properties.outcome.enum.pop()],
    ['201.position was removed', ({ Run }) => delete Run.properties.position],
    ['201.id became optional', ({ Run }) => Run.required.shift()],
    ['201.position changed its type', ({ Run }) => (Run.properties.position.type = 'string')],
    ['201.id has a new form', ({ Run }) => (Run.properties.id = { anyOf: [Run.properties.id, { type: 'null' }] })],
  ])('notices: %s', (change, edit) => {
    expect(changesAfter(edit)).toContain(change);
  });

  it('allows what only adds', () => {
    const additions = ({ Run, Stage, Delivery }, runs, { paths }) => {
      paths['/v1/more'] = runs;
      Stage.properties.more = { type: 'string' };
      Run.properties.more = { type: 'string' };
      Run.required.push('more');
      Run.properties.status.enum.push('paused');
      Delivery.properties.path.maxLength *= 2;
    };
    expect(changesAfter(additions)).toBe('');
  });
});
