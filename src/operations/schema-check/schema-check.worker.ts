import { createContext, Script } from 'node:vm';
import { parentPort, workerData } from 'node:worker_threads';
import { chooseAnswer } from '../../core/extraction/choose.js';
import { Problem } from '../../core/problem.js';
import { compileSchema } from './compile.js';
import type { Job, Outcome } from './messages.js';

function perform({ schema, output }: Job): Outcome {
  const faultsOf = compileSchema(schema);
  // A reference that loops without reading anything compiles, and fails only when used.
  for (const sample of [null, {}, []]) faultsOf(sample);
  return { kind: 'judged', judgement: chooseAnswer(output, faultsOf) };
}

// A script's timeout interrupts even a regular expression, and leaves the thread ready for the next job.
const context = createContext({ perform });
const script = new Script('perform(job)');

function performInTime(job: Job): Outcome {
  context.job = job;
  try {
    return script.runInContext(context, { timeout: workerData.deadlineMs });
  } catch (error) {
    if (error instanceof Problem) return { kind: 'unusable', detail: error.message, errors: error.errors };
    if ((error as { code?: string }).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    return { kind: 'exceeded', limit: 'time' };
  } finally {
    context.job = undefined;
  }
}

parentPort?.on('message', (job: Job) => parentPort?.postMessage(performInTime(job)));
