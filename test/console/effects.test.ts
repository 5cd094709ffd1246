import { describe, expect, test } from 'vitest';
import { api } from '../support/api.js';
import { lacks } from '../support/tools.js';
import { browserForSuite, decide, offered, panel, sees } from './browser.js';
import { blockedBilling } from './ledger.js';

const TWO_DAYS_SECONDS = 2 * 86_400;

/** A run of one stage, whose worker asks for the effect `mail` as often as it is told to. */
async function mailing(service, options = {}) {
  const run = await service.run({ pipeline: 'newsletter', stages: [{ name: 'send' }] });
  const { id: attempt } = await run.post('/attempts', { stage: 'send', worker: 'batch-2', files: [] });
  const ask = (key = 'mail') => run.post('/effects', { key, attempt, kind: 'message', payload: 'Hello', ...options });
  return {
    ...run,
    ask,
    place: `runs/${run.id}/effects?key=mail`,
    effect: () => run.get('/effects/mail'),
    report: (nth, outcome) =>
      run.post('/effects/mail/evidence', { try: nth, outcome, source: 'worker', proof: 'Seen.' }),
    async approveAndBegin() {
      const { payload_digest } = (await ask()).effect;
      await run.post('/effects/mail/approvals', { payload_digest, decision: 'approve' });
      await ask();
    },
  };
}

describe.skipIf(lacks('chromium'))('effects in the console', () => {
  const visit = browserForSuite();

  test('a half-done effect is taken through compensation to another try, which is then done by hand', async () => {
    const service = await api();
    const run = await blockedBilling(service);
    const page = await visit(service, `runs/${run.id}/effects?key=pay-out:1`);
    const steps = {
      'Mark partly done': 'partial_side_effect',
      'Mark compensated': 'compensated',
      'Re-arm': 'not_started',
      'Mark delivered': 'delivered',
    };
    for (const [verb, state] of Object.entries(steps)) {
      await decide(page, page, verb, 'Agreed with the bank.');
      expect((await run.get('/effects/pay-out:1')).state).toBe(state);
    }
  });

  test('a denied request is not performed, and can still be approved', async () => {
    const service = await api();
    const run = await mailing(service, { approval: true, target: 'all customers' });
    const { payload_digest } = (await run.ask()).effect;
    const page = await visit(service, run.place);

    const shown = await decide(page, page, 'Deny', 'The date is wrong.');
    expect(shown).toContain(payload_digest);
    expect(shown).toContain('all customers');
    await sees(panel(page, 'Effects'), 'Denied');
    expect(await run.ask()).toMatchObject({ decision: 'hold', reason: 'approval_denied' });
    expect(await offered(panel(page, 'Effects'))).toEqual(['Approve', 'Mark delivered']);
  });

  test('a delivered effect asks for nothing when its approval runs out', async () => {
    const service = await api();
    const run = await mailing(service, { approval: true, idempotent: true });
    await run.approveAndBegin();
    await run.report(1, 'delivered');
    service.clock.advance(TWO_DAYS_SECONDS);
    const page = await visit(service, run.place);

    expect(await page.locator('td[data-label=State]').innerText()).toBe('Delivered');
    expect(await offered(panel(page, 'Effects'))).toEqual(['Mark not delivered', 'Mark compensated', 'Re-arm']);
  });

  test('a safe retry whose approval has run out can be approved again', async () => {
    const service = await api();
    const run = await mailing(service, { approval: true, idempotent: true });
    await run.approveAndBegin();
    service.clock.advance(TWO_DAYS_SECONDS);
    const page = await visit(service, run.place);

    await sees(page, 'Approval expired');
    expect(await offered(panel(page, 'Effects'))).toContain('Approve');
    await decide(page, page, 'Approve', 'Still wanted.');
    expect((await run.effect()).approval_state.status).toBe('approved');
  });

  test('a word on an earlier try names that try in its confirmation', async () => {
    const service = await api();
    const run = await mailing(service);
    await run.ask();
    await run.report(1, 'not_delivered');
    await run.ask();
    await run.report(2, 'not_delivered');
    await run.report(1, 'delivered');
    const page = await visit(service, run.place);

    expect(await decide(page, page, 'Mark not delivered', 'Not in the outbox.')).toMatch(/Try\s+1 of 2\n/);
    expect(await run.effect()).toMatchObject({ state: 'not_delivered', contradicted: false });
  });

  test('a word against a delivery says that it only disputes it', async () => {
    const service = await api();
    const run = await mailing(service);
    await run.ask();
    await run.report(1, 'delivered');
    const page = await visit(service, run.place);

    expect(await decide(page, page, 'Mark not delivered', 'Not in the outbox.')).toContain('contradicts');
    await sees(page, 'Contradicted');
  });

  test('an unknown outcome is asked about behind a page of effects in flight', async () => {
    const service = await api();
    const run = await mailing(service);
    await run.ask();
    await Promise.all(Array.from({ length: 100 }, (_, index) => run.ask(`mail-${index}`)));
    await run.report(1, 'unknown');
    const page = await visit(service, `runs/${run.id}`);

    await sees(panel(page, 'Needs a decision'), /Outcome unknown|Nothing waits/);
    expect(await offered(panel(page, 'Needs a decision'))).toContain('Mark delivered');
  });
});
