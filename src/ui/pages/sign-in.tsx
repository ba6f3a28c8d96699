import { deleteCookie, setCookie } from 'hono/cookie';
import { HubError } from '../../hub/core/error.ts';
import { hashToken } from '../../hub/core/secret.ts';
import type { Attempt } from '../../hub/sign-on/code-flow.ts';
import { getSignOn } from '../../hub/sign-on/issuers.ts';
import { openTokenSession } from '../../hub/sign-on/sessions.ts';
import { respond } from '../layout.tsx';
import { CALLBACK, HOME, localPage, SIGN_IN, SIGN_ON, withQuery } from '../links.ts';
import { FormError } from '../parts/forms.tsx';
import type { UiContext } from '../request.ts';
import { cookieOptions, endSession, ownOrigin, startSession } from '../session.ts';

const ATTEMPT_SECONDS = 600;

const codeFlow = () => import('../../hub/sign-on/code-flow.ts');

/** Each attempt has a cookie of its own, so that two tabs can sign in at once. */
function attemptCookie(state: string): string {
  return `fleetconf_attempt_${hashToken(state).slice(0, 12)}`;
}

async function form(c: UiContext, next: string, fault?: string): Promise<Response> {
  const { issuers } = await getSignOn(c.env.hub);
  return respond(
    c,
    { title: 'Sign in', status: fault ? 401 : 200 },
    <form class="lone card sign-in" method="post" action={SIGN_IN}>
      <h1>Sign in</h1>
      <p class="muted">These pages show the clusters that you may see.</p>
      {fault && <FormError>{fault}.</FormError>}
      {c.req.query('ended') && (
        <p class="notice warn">
          Your session has ended, or your access has expired or was revoked.
          {c.req.query('ended') === 'form' && ' Nothing was done. Signing in leads back to the confirmation.'}
        </p>
      )}
      {issuers.map(({ name }) => (
        <a class="button" href={withQuery(`${SIGN_ON}/${name}`, { next })}>
          Continue with {name}
        </a>
      ))}
      <input type="hidden" name="next" value={next} />
      <div class="field">
        <label for="token">Token</label>
        <input
          id="token"
          name="token"
          type="password"
          autocomplete="current-password"
          required
          autofocus={issuers.length === 0}
          aria-describedby={fault && 'fault'}
        />
      </div>
      <button class="primary" type="submit">
        Sign in
      </button>
      <p class="muted small">
        An admin makes one with <code>fleetconf token create</code>. The role <code>viewer</code> is enough.
      </p>
    </form>,
  );
}

export function signInPage(c: UiContext): Promise<Response> {
  return form(c, localPage(c.req.query('next')));
}

/** Starts the session that `open` gives, or shows the form again with the cause of its refusal. */
async function enter(c: UiContext, next: string, open: Promise<string>): Promise<Response> {
  try {
    await startSession(c, await open);
  } catch (error) {
    if (!(error instanceof HubError && ['unauthenticated', 'forbidden'].includes(error.code))) throw error;
    return form(c, next, error.message);
  }
  return c.redirect(next, 303);
}

export async function signInWithToken(c: UiContext): Promise<Response> {
  const fields = new URLSearchParams(await c.req.text());
  return enter(c, localPage(fields.get('next')), openTokenSession(c.env.hub, fields.get('token')?.trim() ?? ''));
}

export async function goToIssuer(c: UiContext): Promise<Response> {
  const [next, origin] = [localPage(c.req.query('next')), ownOrigin(c)];
  const { url, attempt } = await (await codeFlow()).beginSignOn(
    c.env.hub,
    c.req.param('issuer') ?? '',
    origin + CALLBACK,
  );
  const kept = String(new URLSearchParams({ ...attempt, next }));
  setCookie(c, attemptCookie(attempt.state), kept, { ...cookieOptions(c), path: CALLBACK, maxAge: ATTEMPT_SECONDS });
  return c.redirect(url.href, 303);
}

export async function returnFromIssuer(c: UiContext): Promise<Response> {
  const cookie = attemptCookie(c.req.query('state') ?? '');
  const kept = deleteCookie(c, cookie, { ...cookieOptions(c), path: CALLBACK });
  if (!kept) return form(c, HOME, `This sign-in took too long, or did not begin at ${ownOrigin(c)} in this browser`);
  const { next, ...attempt } = Object.fromEntries(new URLSearchParams(kept));
  const callback = new URL(CALLBACK + new URL(c.req.url).search, ownOrigin(c));
  const { finishSignOn } = await codeFlow();
  return enter(c, localPage(next), finishSignOn(c.env.hub, attempt as Attempt, callback));
}

export async function signOut(c: UiContext): Promise<Response> {
  await endSession(c);
  return c.redirect(SIGN_IN, 303);
}
