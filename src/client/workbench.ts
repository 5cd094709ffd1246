import type { FileEntry } from '../contract/evidence.js';
import type { Plan } from '../contract/plan.js';

/** The files and destinations of one run. The library's entry point supplies it, so the client itself reads no disk. */
export interface Workbench {
  /** Commits a snapshot, and reads its plan. */
  look(): Promise<{ snapshot: string; plan: Plan }>;
  /** A stage's inputs and outputs. */
  list(stage: string): Promise<FileEntry[]>;
  /**
   * Preserves a stage's outputs before it runs, leaving in place all but those in `remove`.
   * The function that it returns is told what is there afterwards.
   */
  setAside(stage: string, before: FileEntry[], remove: string[]): Promise<(after: FileEntry[]) => void>;
  /** Carries out the plan's uploads and copies that are ready. False if there were none. */
  deliver(plan: Plan): Promise<boolean>;
}
