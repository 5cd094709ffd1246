import type { Beginning, Effect } from '../contract/effects.js';
import { beginEffect as begin } from '../core/effects/begin.js';
import { addEvidence, decideEffect as decide } from '../core/effects/evidence.js';
import { isUnsettled, loadAwaited } from '../core/effects/state.js';
import { effectView } from '../core/effects/view.js';
import { stageNamed } from '../core/graph.js';
import { quote } from '../core/problem.js';
import type { EffectRecord } from '../core/records.js';
import { assertFresh, touched } from '../core/runs.js';
import { assertRole } from './kernel/authority.js';
import { Answer, type Operation } from './kernel/call.js';
import { assertSmall } from './kernel/fields.js';
import { chainPage } from './kernel/paging.js';
import type { Transaction } from './kernel/transaction.js';
import { View } from './kernel/view.js';
import { restraintsOn } from './restore.js';
import { heirOf } from './runs.js';

async function show(view: View, effect: EffectRecord): Promise<Effect> {
  await view.apply(loadAwaited([effect]));
  return effectView(view, view.pipeline, effect);
}

/** A run that is still going is blocked from the moment that one of its effects needs a person. */
async function block(tx: Transaction, id: string): Promise<void> {
  const run = await tx.run(id);
  if (run.status === 'running') tx.putRun(touched(run, tx, 'blocked'));
}

export const beginEffect: Operation<'beginEffect'> = ({ graphs, caller, params, body, write }) =>
  write(
    async (tx) => {
      const attempt = await tx.find('attempt', body.attempt);
      // The attempt's own run says which manifest binds it. Either run can call it off.
      const run = await tx.run(attempt.run);
      const addressed = await tx.run(params.run);
      const graph = await graphs.of(tx.pipeline, run);
      const stage = stageNamed(graph, attempt.stage);
      const cancelled = addressed.status === 'cancelled' || (await heirOf(tx, run)).status === 'cancelled';
      const { frozen, restore } = await restraintsOn(tx, run);
      const { decision, reason, effect } = await tx.apply(
        begin(tx, body, { run, cancelled, frozen, restore, graph, stage, attempt, caller }),
      );

      const { key } = effect;
      const number = effect.tries.length;
      const data = {
        key,
        try: number,
        stage: stage.name,
        attempt: attempt.id,
        payload_digest: effect.request.payload_digest,
        reason,
      };
      if (decision === 'proceed') {
        if (run.status === 'blocked' && run.plan?.status !== 'blocked') tx.putRun(touched(run, tx, 'running'));
        tx.record({ type: 'effect.began', run: run.id, once: `try:${number}:${key}`, data });
      } else if (tx.changed) {
        await block(tx, run.id);
        tx.record({ type: 'effect.held', run: run.id, data });
      }
      const reply: Beginning = { decision, reason, effect: effectView(tx, tx.pipeline, effect) };
      if (decision !== 'proceed') return reply;
      // Whoever asks again may be the worker that already acted on the first answer.
      return new Answer({ json: reply }, { replayAs: { decision: 'hold', reason: 'replayed', effect: reply.effect } });
    },
    { reads: { attempt: body.attempt, effect: body.key } },
  );

export const postEvidence: Operation<'postEvidence'> = ({ clock, caller, params, body, write }) => {
  if (body.source === 'operator') assertRole(caller, 'operator', "Settling an effect by one's word");
  assertSmall('result', body.result);
  return write(
    async (tx) => {
      const before = await tx.find('effect', params.key);
      assertFresh(`The effect ${quote(before.key)}`, before.news, body.as_of);
      const observedAt = Math.min(tx.now, body.observed_at === undefined ? tx.now : Date.parse(body.observed_at));
      const effect = await tx.apply(
        addEvidence(tx, before, {
          ...body,
          principal: caller.principal,
          observedAt,
          informed: body.as_of !== undefined,
          steadyMs: clock.steadyMsAt(observedAt),
        }),
      );
      if (isUnsettled((await show(tx, effect)).state)) await block(tx, effect.run);
      const { by: _by, at: _at, ...evidence } = effect.evidence.at(-1) ?? {};
      tx.record({
        type: 'effect.evidence',
        run: params.run,
        data: { key: effect.key, stage: effect.stage, ...evidence },
      });
      return { effect: await show(tx, effect) };
    },
    { reads: { effect: params.key } },
  );
};

export const decideEffect: Operation<'decideEffect'> = ({ caller, params, body, write }) =>
  write(async (tx) => {
    const { decision, reason } = body;
    const before = await tx.find('effect', params.key);
    assertFresh(`The effect ${quote(before.key)}`, before.news, body.as_of);
    const payloadDigest = body.payload_digest.toLowerCase();
    const effect = await tx.apply(
      decide(tx, before, {
        decision,
        payloadDigest,
        expiresInSeconds: body.expires_in_seconds,
        informed: body.as_of !== undefined,
        caller,
      }),
    );
    const data = { key: effect.key, stage: effect.stage, decision, reason, payload_digest: payloadDigest };
    if (tx.changed) tx.record({ type: 'effect.decided', run: params.run, data });
    return { effect: await show(tx, effect) };
  });

export const getEffect: Operation<'getEffect'> = async ({ store, pipeline, params }) => {
  const view = await View.of(store, pipeline);
  return show(view, await view.find('effect', params.key));
};

export const listEffects: Operation<'listEffects'> = async ({ store, pipeline, params, query }) => {
  const view = await View.of(store, pipeline);
  const { items, next_cursor } = await chainPage(view, 'effect', params.run, query);
  await view.apply(loadAwaited(items));
  return { items: items.map((effect) => effectView(view, pipeline, effect)), next_cursor };
};
