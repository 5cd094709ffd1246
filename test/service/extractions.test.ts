import { describe, expect, it } from 'vitest';
import { scenes } from '../support/scene.js';
import { ENGINES } from '../support/store.js';

const schema = { type: 'object', required: ['files'], properties: { files: { type: 'integer' } } };
const mail = { kind: 'message', id: 'welcome' };

describe.each(ENGINES)('extractions on %s', (engine) => {
  const { start } = scenes(engine);

  async function worked(session) {
    const run = await start([{ name: 'agent' }]);
    const attempt = await run.attempt('agent');
    await attempt.beat({ session });
    await attempt.finish();
    const open = (more = {}) => run.ask('/extractions', { stage: 'agent', schema, before: [mail], ...more });
    const { body } = await open();
    const at = `/extractions/${body.id}`;
    return {
      run,
      open,
      at,
      opened: body,
      answer: (output, after = [mail], more = {}) => run.post(`${at}/results`, { output, after, ...more }),
    };
  }

  it("resumes the work's session, then the failed try's, with the errors, and keeps the raw text", async () => {
    const { run, at, opened, answer } = await worked('work');
    expect(opened).toMatchObject({ status: 'pending', resume_session: 'work' });
    const retry = await answer('{"files": "two"}', [mail], { session: 'fork' });
    expect(retry).toMatchObject({
      status: 'retry',
      resume_session: 'fork',
      prompt: expect.stringContaining(retry.errors[0].detail),
    });
    expect((await run.look([])).stage('agent')).toBe('hold:extraction_unsettled');
    const verified = await answer('<json>{"files": 2}</json>');
    expect(await answer('<json>{"files": 2}</json>')).toEqual(verified);
    expect(await run.get(at)).toMatchObject({ result: { files: 2 }, tries: [{ output: '{"files": "two"}' }, {}] });
    expect((await run.commit([])).status).toBe('committed');
  });

  it('sees a message sent twice on a failed try, and does not forget it', async () => {
    const { run, open, at, answer } = await worked('work');
    expect((await answer('no JSON', [mail, mail])).status).toBe('effects_changed');
    const reopened = await open({ before: [mail, mail] });
    expect([reopened.status, reopened.body.before]).toEqual([200, [mail]]);
    expect(await answer('{"files": 2}')).toMatchObject({ status: 'effects_changed', changes: { added: [mail] } });
    expect((await run.service.ok('GET', '/attention')).items).toMatchObject([{ kind: 'extraction' }]);
    expect(await run.post(`${at}/settle`, { decision: 'accept', reason: 'harmless' })).toMatchObject({
      status: 'accepted',
      result: { files: 2 },
    });
    expect((await run.look([])).status).toBe('complete');
  });

  it("reports what persisted when no session is recorded, and restarts only on an operator's word", async () => {
    const { run, at, opened } = await worked(undefined);
    expect(opened).toMatchObject({ status: 'no_session', before: [mail] });
    expect(await run.refusal(`${at}/results`, { output: '{"files": 2}', after: [mail] })).toBe('no_session');
    expect(await run.refusal('/attempts', { stage: 'agent', worker: 'w', files: [] })).toBe('unsettled');
    await run.post(`${at}/settle`, { decision: 'restart', reason: 'start over' });
    expect((await run.look([])).stage('agent')).toBe('run:redo');
  });

  it('refuses a schema that refers to another document', async () => {
    const run = await start([{ name: 'agent' }]);
    expect(await run.refusal('/extractions', { stage: 'agent', before: [], schema: { $ref: 'other.json' } })).toBe(
      'invalid_schema',
    );
  });
});
