import { html } from 'hono/html';
import type { Child, FC } from 'hono/jsx';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import type { UiContext, Visitor } from './context.ts';
import { formatDate, formatSelector } from './format.ts';
import {
  ADDRESSES,
  AUDIT,
  CALENDAR,
  DOCS,
  HOME,
  PLANS,
  POLICIES,
  PROFILES,
  ROLLOUTS,
  SIGN_OUT,
  UPGRADE,
} from './links.ts';
import { CurrentPage } from './parts/some.tsx';

const SECTIONS = {
  Fleet: HOME,
  Rollouts: ROLLOUTS,
  Calendar: CALENDAR,
  Plans: PLANS,
  Profiles: PROFILES,
  Policies: POLICIES,
  Addresses: ADDRESSES,
  Upgrade: UPGRADE,
  Audit: AUDIT,
  API: DOCS,
};
export type Section = keyof typeof SECTIONS;

const REFRESH_SECONDS = { fast: 3, slow: 10 };

interface Frame {
  title: string;
  section?: Section;
  status?: ContentfulStatusCode;
  /** How often the page fetches itself again. One that never does says when it was made. */
  live?: keyof typeof REFRESH_SECONDS;
}

const Account: FC<{ visitor: Visitor }> = ({ visitor: { caller, role } }) => (
  <form class="account" method="post" action={SIGN_OUT}>
    <span class="who">
      <bdi>{caller.name}</bdi>
      {caller.name !== role && <span class="muted"> · {role}</span>}
    </span>
    <button type="submit">Sign out</button>
  </form>
);

const Masthead: FC<UiContext['var'] & Pick<Frame, 'section'>> = ({ section, visitor, assets }) => (
  <header class="masthead">
    <div class="wrap">
      <a class="brand" href={HOME}>
        <img src={assets['icon.svg'].link} alt="" width="24" height="24" />
        fleetconf
      </a>
      <nav aria-label="Main">
        {Object.entries(SECTIONS).map(([name, href]) => (
          <a href={href} aria-current={name === section ? 'page' : undefined}>
            {name}
          </a>
        ))}
      </nav>
      {visitor && <Account visitor={visitor} />}
    </div>
  </header>
);

export async function renderPage(c: UiContext, frame: Frame, content: Child): Promise<string> {
  const { visitor, assets } = c.var;
  const scope = formatSelector(visitor?.caller.scope ?? []);
  const page = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{`${frame.title} · fleetconf`}</title>
        <link rel="icon" href={assets['icon.svg'].link} />
        <link rel="stylesheet" href={assets['style.css'].link} />
        {frame.live && <script type="module" src={assets['live.js'].link} />}
      </head>
      <body>
        <a class="skip" href="#main">
          Skip to the content
        </a>
        <Masthead section={frame.section} visitor={visitor} assets={assets} />
        {scope && (
          <aside class="scope">
            This token sees only the clusters that match <code>{scope}</code>
          </aside>
        )}
        <main id="main" class="wrap" tabindex={-1} data-live={frame.live && REFRESH_SECONDS[frame.live]}>
          <CurrentPage.Provider value={{ path: c.req.path, query: c.req.query() }}>{content}</CurrentPage.Provider>
        </main>
        {visitor && (
          <footer id="live" class="live">
            <span role="status">As of {formatDate(new Date().toISOString())}</span>
            <button type="button" hidden>
              Freeze this view
            </button>
          </footer>
        )}
      </body>
    </html>
  );
  return String(await html`<!doctype html>${page}`);
}

export async function respond(c: UiContext, frame: Frame, content: Child): Promise<Response> {
  return c.html(await renderPage(c, frame, content), frame.status ?? 200);
}
