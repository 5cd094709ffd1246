import { say } from '../output.js';
import { some } from '../render/words.js';

interface Remark {
  stage: string;
  detail: string;
}

/** What one invocation did. */
export class Journal {
  /** Stages whose command was started. */
  readonly ran: string[] = [];
  /** Outputs that were made and receipted. */
  readonly redone: string[] = [];
  readonly sent: { path: string; destination: string; key: string; via: 'upload' | 'copy' }[] = [];
  readonly setAside: { path: string; to: string }[] = [];
  readonly failed: Remark[] = [];
  /** Holds that only an attempt found, and that the plan may not show. */
  readonly held: Remark[] = [];
  readonly busy: Remark[] = [];

  /** `lost` are the outputs whose receipted bytes were found gone. */
  constructor(readonly lost = new Set<string>()) {}

  noteLost(paths: readonly string[]): void {
    for (const path of paths) this.lost.add(path);
    say(`lost, and at no destination: ${some(paths)}`);
  }

  note(kind: 'failed' | 'held' | 'busy', stage: string, detail: string): void {
    if (this[kind].some((each) => each.stage === stage && each.detail === detail)) return;
    this[kind].push({ stage, detail });
    say(`${stage}: ${kind}. ${detail}`);
  }

  noteAside(path: string, to: string): void {
    this.setAside.push({ path, to });
    say(`${path} is set aside as ${to}`);
  }
}
