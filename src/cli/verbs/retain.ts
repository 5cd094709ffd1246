import { type Command, InvalidArgumentError } from 'commander';
import { RelictClient } from '../../client/client.js';
import { connect } from '../connect.js';
import { dbOption, type LedgerOptions, printOutcome } from '../maintenance.js';
import { counted, sizeText } from '../render/words.js';
import type { Host } from '../verb.js';

const UNIT_SECONDS: Record<string, number> = { s: 1, m: 60, h: 3600, d: 86_400, w: 604_800 };

interface Options extends LedgerOptions {
  olderThan: number;
  pipeline?: string;
  dryRun?: boolean;
}

export function define(command: Command, host: Host): void {
  dbOption(command)
    .requiredOption('--older-than <age>', 'such as 30d, 12h or 2w', ageInMs)
    .option('--pipeline <name>', 'only this pipeline')
    .option('--dry-run', 'say what would be dropped, and drop nothing')
    .action(async (options: Options) => {
      const { db, olderThan, pipeline, dryRun } = options;
      const client =
        db === undefined
          ? await connect(host, { root: '.', readOnly: dryRun })
          : new RelictClient({ transport: await host.embed(db, { readOnly: dryRun }) });
      try {
        const before = new Date(Math.max(0, Date.now() - olderThan)).toISOString();
        const dropped = await client.call('retain', { body: { before, pipeline, dry_run: dryRun } });
        const what = `the listings and plans of ${counted(dropped.snapshots, 'snapshot')} (${sizeText(dropped.bytes)})`;
        printOutcome(options, dropped, `${dryRun ? 'Would drop' : 'Dropped'} ${what} from before ${before}.`);
      } finally {
        await client.close();
      }
    });
}

/** A capital M is refused, since it could mean months. */
function ageInMs(text: string): number {
  const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?([smhdwSHDW])$/.exec(text.trim()) ?? [];
  const seconds = UNIT_SECONDS[unit.toLowerCase()];
  if (seconds) return Number(amount) * seconds * 1000;
  throw new InvalidArgumentError('Give a number and one of s, m (minutes), h, d or w, such as 30d.');
}
