import { type ComponentChildren, createContext } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Problem } from '../core/problem.js';
import { asProblem, type GetReply, get, token } from './api.js';
import { useCell } from './cell.js';
import { followLedger, outage } from './live.js';
import { Icon } from './ui/badge.js';
import { Notice, PageTitle } from './ui/layout.js';

type Me = GetReply<'/v1/me'>;
export const Identity = createContext<Me | undefined>(undefined);

function Gate({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <main class="gate">
      <span class="brand">
        <Icon shape="brand" /> Relict
      </span>
      <PageTitle title={title} />
      {children}
    </main>
  );
}

function SignIn({ refused }: { refused: boolean }) {
  const [typed, setTyped] = useState('');
  const submit = (event: Event) => {
    event.preventDefault();
    token.set(typed.trim());
  };
  // The field has no name, so that no failure of this script can put the token in a URL.
  return (
    <Gate title="Sign in">
      <form onSubmit={submit}>
        <label class="field">
          <span>Token</span>
          <input
            type="password"
            required
            pattern="\s*[!-~]+\s*"
            title="A token has no spaces or accented letters."
            autocomplete="off"
            onInput={(event) => setTyped(event.currentTarget.value)}
          />
        </label>
        <div role="alert">
          {refused && (
            <Notice tone="bad" title="That token was not accepted.">
              It may be mistyped or revoked.
            </Notice>
          )}
        </div>
        <button type="submit" class="primary">
          Sign in
        </button>
      </form>
      <p class="muted">
        An operator can make one with <code>relict token create</code>. It is kept until this tab is closed.
      </p>
    </Gate>
  );
}

/** Shows its children once the service has said who is asking, and keeps them live until it stops saying so. */
export function Session({ children }: { children: ComponentChildren }) {
  const secret = useCell(token);
  const [answer, setAnswer] = useState<{ me?: Me; problem?: Problem; refused?: boolean }>({});
  const { me, problem, refused = false } = answer;
  const revoked = useCell(outage)?.problem.code === 'unauthenticated';

  useEffect(() => {
    let wanted = true;
    get('/v1/me', {}).then(
      (known) => wanted && setAnswer({ me: known }),
      (error) => wanted && setAnswer({ problem: asProblem(error), refused: secret !== null }),
    );
    return () => {
      wanted = false;
    };
  }, [secret, revoked]);
  useEffect(() => me && followLedger(), [me]);

  if (me) return <Identity value={me}>{children}</Identity>;
  if (!problem) return null;
  if (problem.code === 'unauthenticated') return <SignIn refused={refused} />;
  return (
    <Gate title="Not connected">
      <Notice tone="bad" title={problem.message}>
        {problem.hint}
      </Notice>
      <button type="button" onClick={() => location.reload()}>
        Try again
      </button>
    </Gate>
  );
}
