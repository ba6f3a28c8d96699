// The frame around every page, and the page for an error.

import { randomUUID } from 'node:crypto';
import { html } from 'hono/html';
import type { Child, FC } from 'hono/jsx';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { PROBLEM_STATUS, type ProblemCode } from '../contract/index.ts';
import { asHubError, describeFailure, HubError } from '../hub/core/error.ts';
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
import { CurrentPage, tabLinks } from './parts/blocks.tsx';
import type { UiContext, Visitor } from './request.ts';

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
export type NavSection = keyof typeof SECTIONS;

const REFRESH_SECONDS = { fast: 3, slow: 10 };

interface Frame {
  title: string;
  section?: NavSection;
  status?: ContentfulStatusCode;
  /** How often the page fetches itself again. Without this it never does, and its footer says when it was rendered. */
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
      <nav aria-label="Main">{tabLinks(Object.entries(SECTIONS), section)}</nav>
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

const TITLES: Partial<Record<ProblemCode, string>> = {
  'bad-request': 'Bad request',
  'not-found': 'Not found',
  'rate-limited': 'Too many requests',
  internal: 'Something went wrong',
  unavailable: 'The hub is unavailable',
};

export function errorPage(error: unknown, c: UiContext): Promise<Response> {
  const { code, message } = asHubError(error);
  const requestId = error instanceof HubError ? undefined : randomUUID();
  if (requestId) c.env.hub.log.error({ requestId, ...describeFailure(error) }, 'page failed');
  if (code === 'rate-limited') c.header('retry-after', '1');
  const [title, status] = [TITLES[code] ?? 'Refused', PROBLEM_STATUS[code]];
  return respond(
    c,
    { title, status },
    <div class="lone">
      <p class="status-code">{status}</p>
      <h1>{title}</h1>
      <p>{message}.</p>
      {requestId && (
        <p class="muted">
          Request <code>{requestId}</code>
        </p>
      )}
      <a class="button" href={HOME}>
        Go to the fleet
      </a>
    </div>,
  );
}
