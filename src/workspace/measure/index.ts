import type { Finding, Request, Source } from './finding.js';

export async function measure(_source: Source, request: Request): Promise<Finding> {
  return { note: `Nothing built in measures ${request.property}.`, volatile: true };
}
