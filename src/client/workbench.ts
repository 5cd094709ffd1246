import type { Attempt } from '../contract/attempts.js';
import type { FileEntry } from '../contract/evidence.js';
import type { Plan } from '../contract/plan.js';

/** The files and destinations of one run. The library's entry point supplies it, so the client itself reads no disk. */
export interface Workbench {
  /** Names this process and its children, in a form by which they can later be proved gone. */
  provableWorker?: string;
  /** Makes the deliveries that are due and ends the leases of workers that are gone. Returns the plan after that. */
  look(): Promise<{ snapshot: string; plan: Plan }>;
  /** A stage's inputs and outputs. */
  list(stage: string): Promise<FileEntry[]>;
  /** Preserves a stage's outputs before `needed` are made. The function that it returns is told what is there after. */
  setAside(attempt: Attempt, before: FileEntry[], needed: string[]): Promise<(after: FileEntry[]) => void>;
}
