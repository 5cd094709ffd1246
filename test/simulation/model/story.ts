// Turns what happens in a history into lines that a person can follow.
const short = (text) => String(text).replace(/([0-9a-f]{6})[0-9a-f]{26,}/g, '$1');

function asked({ params = {}, body = {} }) {
  const files = body.files?.map(({ path, sha256, error }) => `${path}=${sha256 ?? error ?? '?'}`);
  const { stage, outcome, source, ruling, path, decision, snapshot, continues, as_of } = body;
  const named = [
    params.run,
    params.attempt,
    body.attempt,
    params.key,
    params.extraction,
    body.key,
    body.try && `try ${body.try}`,
  ];
  const sent = (body.receipts ?? body.deliveries) && JSON.stringify(body.receipts ?? body.deliveries);
  const since = as_of !== undefined && `as of ${as_of}`;
  return [
    ...named,
    stage,
    source,
    outcome,
    ruling,
    path,
    decision,
    snapshot,
    continues,
    since,
    files && `[${files}]`,
    sent,
  ];
}

function planned({ position, status, stages, artifacts }) {
  const effectOf = (effect) => (effect ? ` (${effect.key} ${effect.state})` : '');
  return [
    `at ${position} ${status}`,
    ...stages.map(({ name, action, reason, effect }) => `| ${name} ${action} ${reason}${effectOf(effect)}`),
    ...artifacts.map(
      ({ path, production: { action, reason }, deliveries }) =>
        `| ${path} ${action} ${reason}${deliveries.map((each) => `, ${each.action} ${each.reason}`)}`,
    ),
  ];
}

function answered(reply) {
  if (reply.refused && !reply.id) return [`refused: ${reply.refused}`];
  const effect = reply.effect ?? (reply.key && reply);
  return [
    reply.id,
    ...(reply.plan?.stages ? planned(reply.plan) : []),
    reply.max_tries && reply.status,
    reply.decision,
    reply.reason,
    effect && `${effect.state}, try ${effect.try}`,
    reply.receipted && `receipted [${reply.receipted}]`,
    reply.results?.map(({ status }) => status),
    reply.counts && reply.items.map(({ path, outcome }) => `${path} ${outcome}`),
  ];
}

/** Takes a sentence, or a request with its reply. */
export function lineOf(event, reply) {
  if (typeof event === 'string') return short(event);
  const words = (parts) => parts.filter(Boolean).join(' ');
  return short(`${event.route} ${words(asked(event))} -> ${words(answered(reply))}`);
}
