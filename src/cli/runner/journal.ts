import { printable } from '../output.js';

/** Progress goes to standard error, which leaves standard output to commands and to the result. */
export function say(text: string): void {
  process.stderr.write(`relict: ${printable(text)}\n`);
}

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
