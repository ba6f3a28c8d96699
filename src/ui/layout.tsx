import { html } from 'hono/html';
import type { Child, FC } from 'hono/jsx';
import type { ContentfulStatusCode } from 'hono/utils/http-status';
import { assetLink } from './assets/index.ts';
import type { UiContext, Visitor } from './context.ts';
import { formatSelector } from './format.ts';
import { ADDRESSES, DOCS, HOME, ROLLOUTS, SIGN_OUT } from './links.ts';

const SECTIONS = { Fleet: HOME, Rollouts: ROLLOUTS, Addresses: ADDRESSES, API: DOCS };

export interface Frame {
  title: string;
  section?: keyof typeof SECTIONS;
  status?: ContentfulStatusCode;
  /** The page fetches itself again for as long as this holds. */
  live?: boolean;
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

const Masthead: FC<{ section: Frame['section']; visitor?: Visitor }> = ({ section, visitor }) => (
  <header class="masthead">
    <div class="wrap">
      <a class="brand" href={HOME}>
        <img src={assetLink('icon.svg')} alt="" width="24" height="24" />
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

export async function renderPage(frame: Frame, content: Child, visitor?: Visitor): Promise<string> {
  const scope = formatSelector(visitor?.caller.scope ?? []);
  const page = (
    <html lang="en">
      <head>
        <meta charset="utf-8" />
        <meta name="viewport" content="width=device-width, initial-scale=1" />
        <title>{`${frame.title} · fleetconf`}</title>
        <link rel="icon" href={assetLink('icon.svg')} />
        <link rel="stylesheet" href={assetLink('style.css')} />
        {frame.live && <script type="module" src={assetLink('live.js')} />}
      </head>
      <body>
        <a class="skip" href="#main">
          Skip to the content
        </a>
        <Masthead section={frame.section} visitor={visitor} />
        {scope && (
          <aside class="scope">
            This token sees only the clusters that match <code>{scope}</code>
          </aside>
        )}
        <main id="main" class="wrap" tabindex={-1} data-live={frame.live ? 'true' : undefined}>
          {content}
        </main>
        {frame.live && (
          <footer id="live" class="live" hidden>
            <span role="status" />
            <button type="button">Pause updates</button>
          </footer>
        )}
      </body>
    </html>
  );
  return String(await html`<!doctype html>${page}`);
}

export async function respond(c: UiContext, frame: Frame, content: Child): Promise<Response> {
  return c.html(await renderPage(frame, content, c.var.visitor), frame.status ?? 200);
}
