import { useContext, useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { TEXT_MAX_CHARS } from '../../core/limits.js';
import type { Problem } from '../../core/problem.js';
import { asProblem } from '../api.js';
import { cell, useCell } from '../cell.js';
import { refresh } from '../live.js';
import { Identity } from '../session.js';
import { Notice } from '../ui/layout.js';
import { Facts, Verbatim } from '../ui/text.js';
import type { Decision } from './decision.js';

/** Long enough to read two sentences twice. */
const TOAST_MS = 8000;

const pending = cell<Decision | undefined>(undefined);
const recorded = cell<Decision | undefined>(undefined);

/** Buttons for those of the decisions that this person may take. */
export function Decide({ among, primary }: { among: Decision[]; primary?: boolean }) {
  const role = useContext(Identity)?.role;
  const allowed = among.filter((decision) => role === 'operator' || role === decision.role);
  if (allowed.length === 0) return null;
  return (
    <div class="decide">
      {allowed.map((decision) => (
        <button
          key={decision.verb}
          type="button"
          class={primary ? 'primary' : undefined}
          aria-haspopup="dialog"
          onClick={() => pending.set(decision)}
        >
          {decision.verb}
        </button>
      ))}
    </div>
  );
}

// `crypto.randomUUID` is missing from pages served over plain HTTP.
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join('-');

const isStale = (problem?: Problem) => problem?.code === 'stale_decision' || problem?.code === 'snapshot_stale';
const leavesDoubt = ({ status, code }: Problem) => status >= 500 || code === 'request_in_flight';

function Refusal({ problem, inDoubt }: { problem: Problem; inDoubt: boolean }) {
  if (isStale(problem)) {
    return (
      <Notice tone="ask" title="Not recorded: this changed after what you were shown.">
        <Verbatim text={problem.message} /> {problem.hint}
      </Notice>
    );
  }
  if (inDoubt) {
    return (
      <Notice tone="ask" title="It may or may not be recorded.">
        <Verbatim text={problem.message} /> Confirming again is safe: it cannot count twice.
      </Notice>
    );
  }
  return (
    <Notice tone="bad" title="Not recorded.">
      <Verbatim text={problem.message} /> {problem.hint}
    </Notice>
  );
}

function Confirmation({ decision }: { decision: Decision }) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [idempotencyKey] = useState(newKey);
  const [text, setText] = useState('');
  // Once a request may have landed, only the very same one is safe to send again.
  const [inDoubt, setInDoubt] = useState(false);
  const [sending, setSending] = useState(false);
  const [problem, setProblem] = useState<Problem>();
  const principal = useContext(Identity)?.principal;
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = () => dialog.current?.close();

  async function confirm(event: Event) {
    event.preventDefault();
    if (sending) return;
    setSending(true);
    try {
      await decision.send(text.trim(), idempotencyKey);
      recorded.set(decision);
      close();
    } catch (error) {
      const failure = asProblem(error);
      setProblem(failure);
      if (leavesDoubt(failure)) setInDoubt(true);
    }
    setSending(false);
    refresh();
  }

  return (
    <dialog
      ref={dialog}
      aria-labelledby="question"
      aria-describedby="consequence"
      onClose={() => pending.set(undefined)}
    >
      <form onSubmit={confirm}>
        <h2 id="question">{decision.question}</h2>
        <p id="consequence">{decision.consequence}</p>
        <Facts facts={decision.facts} />
        {decision.asks && (
          <label class="field">
            <span>
              {decision.asks} <small>kept in the history as said by {principal}</small>
            </span>
            <input
              type="text"
              required
              pattern=".*\S.*"
              autocomplete="off"
              maxLength={TEXT_MAX_CHARS}
              readOnly={sending || inDoubt}
              value={text}
              onInput={(event) => setText(event.currentTarget.value)}
            />
          </label>
        )}
        <div role="alert">{problem && <Refusal problem={problem} inDoubt={inDoubt} />}</div>
        <footer>
          <button type="button" onClick={close}>
            {isStale(problem) ? 'Close and review' : 'Back'}
          </button>
          {!isStale(problem) && (
            <button type="submit" class={decision.grave ? 'primary grave' : 'primary'} aria-disabled={sending}>
              {decision.verb}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}

/** Lives in the shell, so that an open confirmation outlasts whatever a refresh does to the page behind it. */
export function DecisionDialog() {
  const decision = useCell(pending);
  const last = useCell(recorded);
  useEffect(() => {
    const timer = setTimeout(() => recorded.set(undefined), TOAST_MS);
    return () => clearTimeout(timer);
  }, [last]);
  useEffect(() => () => pending.set(undefined), []);
  return (
    <>
      {decision && <Confirmation decision={decision} />}
      <div class="toast" role="status">
        {last && <Notice tone="good" title={last.done} />}
      </div>
    </>
  );
}
