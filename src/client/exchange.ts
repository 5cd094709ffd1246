import type { IncomingHttpHeaders, IncomingMessage } from 'node:http';
import { text } from 'node:stream/consumers';

/** A host that drops packets gives no refusal, and the system would wait for minutes. */
const CONNECT_MS = 3000;

export interface Question {
  method: 'GET' | 'POST';
  url: URL;
  headers?: Record<string, string>;
  body?: string;
}

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  text: string;
}

/** One request and its whole answer. Unlike `fetch`, it follows no redirect, bans no port and costs no start-up time. */
export async function exchange(question: Question, silenceMs: number, signal: AbortSignal): Promise<Answer> {
  const { method, url, headers, body } = question;
  const { request } = url.protocol === 'https:' ? await import('node:https') : await import('node:http');
  const response = await new Promise<IncomingMessage>((resolve, reject) => {
    // `timeout` holds until the socket connects, and `setTimeout` from then on.
    const sent = request(url, { method, headers, signal, timeout: CONNECT_MS }, resolve);
    sent.setTimeout(silenceMs, () => sent.destroy(new Error('timed out')));
    sent.on('error', reject).end(body);
  });
  return { status: response.statusCode ?? 0, headers: response.headers, text: await text(response) };
}
