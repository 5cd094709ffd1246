import { useContext, useEffect, useErrorBoundary, useRef } from 'preact/hooks';
import { ActivityPage } from './activity.js';
import { token } from './api.js';
import { useCell } from './cell.js';
import { DecisionDialog } from './decisions/dialog.js';
import { moment } from './format.js';
import { outage } from './live.js';
import { OverviewPage } from './overview/page.js';
import { PipelinesPage } from './pipelines.js';
import { link, usePlace } from './place.js';
import { RunPage } from './run/page.js';
import { Identity } from './session.js';
import { dark, toggleTheme } from './theme.js';
import { Badge, Icon } from './ui/badge.js';
import { Empty, Notice, PageTitle } from './ui/layout.js';

const SECTIONS = [
  ['Overview', []],
  ['Pipelines', ['pipelines']],
  ['Activity', ['activity']],
] satisfies [string, string[]][];

function Page({ path: [section, run] }: { path: string[] }) {
  const [fault] = useErrorBoundary();
  if (fault) {
    return (
      <Notice tone="bad" title="This page could not be drawn.">
        Reload it, in case the service was upgraded. <code>{String(fault)}</code>
      </Notice>
    );
  }
  if (section === undefined) return <OverviewPage />;
  if (section === 'pipelines') return <PipelinesPage />;
  if (section === 'activity') return <ActivityPage />;
  if (section === 'runs' && run) return <RunPage id={run} />;
  return (
    <>
      <PageTitle title="No such page" />
      <Empty title="This link leads nowhere.">
        It may have been cut short. <a href={link([])}>Go to the overview</a>.
      </Empty>
    </>
  );
}

function Account() {
  const me = useContext(Identity);
  if (!me || me.local) return null;
  return (
    <>
      <span class="account">
        {me.principal} <span class="muted">{me.role}</span>
      </span>
      <button type="button" class="plain" onClick={() => token.set(null)}>
        Sign out
      </button>
    </>
  );
}

export function Shell() {
  const { path } = usePlace();
  const down = useCell(outage);
  const isDark = useCell(dark);
  const main = useRef<HTMLElement>(null);
  const page = link(path.slice(0, 2));
  const shownPage = useRef(page);
  useEffect(() => {
    if (shownPage.current === page) return;
    shownPage.current = page;
    main.current?.focus();
    scrollTo(0, 0);
  }, [page]);

  return (
    <>
      <header class="top">
        <button type="button" class="skip" onClick={() => main.current?.focus()}>
          Skip to content
        </button>
        <a class="brand" href={link([])}>
          <Icon shape="brand" /> Relict
        </a>
        <nav aria-label="Sections">
          {SECTIONS.map(([label, to]) => (
            <a key={label} href={link(to)} aria-current={to[0] === path[0] ? 'page' : undefined}>
              {label}
            </a>
          ))}
        </nav>
        <div class="tools">
          <Badge quiet term={down ? ['bad', 'Offline'] : ['good', 'Live']} />
          <Account />
          <button type="button" class="plain" aria-label="Dark theme" aria-pressed={isDark} onClick={toggleTheme}>
            <Icon shape="theme" />
          </button>
        </div>
      </header>
      <main ref={main} tabIndex={-1}>
        <div role="alert">
          {down && (
            <Notice tone="bad" title={`Nothing here has been updated since ${moment(down.since)}.`}>
              {down.problem.message} The page keeps trying.
            </Notice>
          )}
        </div>
        <Page key={page} path={path} />
      </main>
      <DecisionDialog />
    </>
  );
}
