import type { Command } from 'commander';
import { chosenDb, contents, dbOption, type LedgerOptions } from '../maintenance.js';
import { reportLines } from '../render/report.js';
import { sizeText } from '../render/words.js';
import type { Host } from '../verb.js';

export function define(command: Command, host: Host): void {
  dbOption(command)
    .argument('<file>', 'a new file; the ledger may be in use meanwhile')
    .action(async (file: string, options: LedgerOptions) => {
      const backup = await (await host.maintenance()).backup(chosenDb(options), file);
      const said = `Wrote and verified ${file} (${sizeText(backup.bytes)}): ${contents(backup)}.`;
      reportLines(options, { file, ...backup }, said);
    });
}
