import type { RouteName } from './routes/index.js';

export interface TransportRequest {
  route: RouteName;
  params?: Record<string, string>;
  query?: Record<string, string | number | boolean | undefined>;
  body?: unknown;
  idempotencyKey?: string;
}

/** Carries a request to the service, over HTTP or within the process. A refusal is thrown as a `Problem`. */
export interface Transport {
  /** `body` is parsed JSON, or a string where the route answers in text. */
  send(request: TransportRequest): Promise<{ status: number; body: unknown }>;
  close(): Promise<void>;
}
