// Rules to break, one at a time, with the promise that the simulator must then find broken. `seed` is the first
// history that shows it. If a change to the model moves it, the test searches on from there.
export const MUTATIONS = {
  'a digest is borrowed on size alone': {
    file: 'src/core/objects.ts',
    from: ' && known && generationOf(known) === generation',
    to: '',
    promise: 'bytes',
    seed: 217,
  },
  'a changed input is overlooked': {
    file: 'src/core/plan/production.ts',
    from: 'if (madeUnder !== facts.work.key) {',
    to: 'if (false) {',
    promise: 'bytes',
    seed: 10,
  },
  'a minimum size proves a file whole': {
    file: 'src/core/checks.ts',
    from: 'expected !== undefined || property',
    to: "property === 'size' || expected !== undefined || property",
    promise: 'whole',
    seed: 139,
  },
  'a file without a receipt is rebuilt': {
    file: 'src/core/plan/production.ts',
    from: 'return decideUnreceipted(origin ?? { work: madeUnder });',
    to: "return ['produce', 'missing'];",
    promise: 'kept',
    seed: 5,
  },
  'a probe that finds nothing is believed at once': {
    file: 'src/core/effects/evidence.ts',
    from: 'const { settle_seconds } = effect.options;',
    to: "return { outcome: 'not_delivered' }; const { settle_seconds } = effect.options;",
    promise: 'once',
    seed: 13,
  },
  'proceed is replayed': {
    file: 'src/operations/effects.ts',
    from: "{ decision: 'hold', reason: 'replayed', effect: reply.effect }",
    to: 'reply',
    promise: 'once',
    seed: 21,
  },
  'an unreadable file is made again': {
    file: 'src/core/plan/production.ts',
    from: "['hold', 'unreadable']",
    to: "['produce', 'unreadable']",
    promise: 'preserved',
    seed: 21,
  },
  'a listing is planned in the order that it came': {
    file: 'src/core/plan/planner.ts',
    from: 'next: STAGE_ADVICE[reason],',
    to: 'next: [...look.listing.files.keys()].join(),',
    promise: 'pure',
    seed: 11,
  },
  'a loss goes unreported': {
    file: 'src/core/plan/planner.ts',
    from: 'record: { receipt, lost },',
    to: 'record: { receipt },',
    promise: 'honest',
    seed: 63,
  },
  'a failed write is acknowledged': {
    file: 'src/operations/kernel/journal.ts',
    from: 'this.store.append(append)',
    to: 'this.store.append(append).catch(() => true)',
    promise: 'durable',
    seed: 1,
  },
};
