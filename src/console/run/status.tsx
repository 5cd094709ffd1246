import type { Run } from '../../contract/runs.js';
import { Badge } from '../ui/badge.js';
import { FROZEN, lost, RUN } from '../vocabulary.js';

/** A run that lost data is never green, even once it is committed. */
export function RunBadges({ run }: { run: Run }) {
  const losses = Math.max(run.data_loss, run.plan?.totals.lost ?? 0);
  const [tone, label] = RUN[run.status];
  return (
    <span class="wrap">
      <Badge term={[losses > 0 && tone === 'good' ? 'idle' : tone, label]} />
      {losses > 0 && <Badge term={lost(losses)} />}
      {run.frozen && <Badge term={FROZEN} />}
    </span>
  );
}
