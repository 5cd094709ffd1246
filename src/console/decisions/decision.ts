import type { FactList } from '../ui/text.js';

/**
 * Something a person can authorise. It is built from what is on screen, and `send` closes over that, so the position
 * that goes out as `as_of` is the one that was shown, however the page refreshes behind the dialog.
 */
export interface Decision {
  /** On the button that opens it, and on the one that confirms it. */
  verb: string;
  question: string;
  consequence: string;
  /** Exactly what is being authorised. */
  facts: FactList;
  /** What to call the text that must be given. Left out where the service keeps none. */
  asks?: 'Reason' | 'Proof';
  role: 'pipeline' | 'operator';
  /** It discards work or lets something happen in the outside world. */
  grave?: boolean;
  /** Said once it is recorded. */
  done: string;
  send(text: string, idempotencyKey: string): Promise<void>;
}

export const NEXT_LOOK = 'It takes effect at the pipeline’s next look.';
