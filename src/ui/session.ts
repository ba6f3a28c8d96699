import { randomUUID } from 'node:crypto';
import type { MiddlewareHandler } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import type { CookieOptions } from 'hono/utils/cookie';
import { HubError } from '../hub/core/error.ts';
import { hashToken } from '../hub/core/secret.ts';
import { closeSession, resumeSession, SESSION_SECONDS } from '../hub/sign-on/sessions.ts';
import { HOME, SIGN_IN, withQuery } from './links.ts';
import type { UiContext, UiEnv } from './request.ts';

const COOKIE = 'fleetconf_session';

/** The hub's origin, as the browser sees it. */
export function ownOrigin(c: UiContext): string {
  const url = new URL(c.env.hub.settings.publicUrl ?? c.req.url);
  if (c.req.header('x-forwarded-proto')?.startsWith('https')) url.protocol = 'https:';
  return url.origin;
}

export function cookieOptions(c: UiContext): CookieOptions {
  const secure = [c.req.url, ownOrigin(c)].some((url) => url.startsWith('https'));
  // Lax, so that a link in an alert opens signed in. No GET changes the fleet.
  return { path: HOME, httpOnly: true, sameSite: 'Lax', secure };
}

/** Also ends the session that the browser had before. */
export async function startSession(c: UiContext, secret: string): Promise<void> {
  const earlier = getCookie(c, COOKIE);
  if (earlier) await closeSession(c.env.hub, earlier);
  setCookie(c, COOKIE, secret, { ...cookieOptions(c), maxAge: SESSION_SECONDS });
}

export async function endSession(c: UiContext): Promise<void> {
  const secret = deleteCookie(c, COOKIE, cookieOptions(c));
  if (secret) await closeSession(c.env.hub, secret);
}

export const requireSession: MiddlewareHandler<UiEnv> = async (c, next) => {
  const secret = getCookie(c, COOKIE);
  const caller = secret && (await resumeSession(c.env.hub, secret));
  if (caller) {
    const actor = { ...caller, requestId: randomUUID() };
    c.set('visitor', {
      caller: { ...actor, role: 'viewer' },
      role: actor.role,
      actor,
      csrf: hashToken(`csrf ${secret}`),
    });
    return next();
  }
  if (secret) deleteCookie(c, COOKIE, cookieOptions(c));
  const { pathname, search } = new URL(c.req.url);
  // A form is sent to the address of its own confirmation, so signing in leads back to that.
  const [wanted, ended] = [pathname + search, c.req.method === 'POST' ? 'form' : secret && 'true'];
  return c.redirect(withQuery(SIGN_IN, { next: wanted === HOME ? undefined : wanted, ended }), 303);
};

export const requireSameOrigin: MiddlewareHandler<UiEnv> = (c, next) => {
  const [site, origin] = [c.req.header('sec-fetch-site'), c.req.header('origin')];
  const own = [c.req.url, c.env.hub.settings.publicUrl].some((url) => url && new URL(url).origin === origin);
  // Browsers send Sec-Fetch-Site only over HTTPS and to loopback.
  if (site ? site === 'same-origin' : own) return next();
  throw new HubError('forbidden', 'This form was not sent from a page of this hub. Open the page and try again');
};

/** A form that writes must come from a page that this very session was shown. */
export function checkCsrf(c: UiContext, sent: string): void {
  // Hashed, so that the time taken says nothing of the value.
  if (hashToken(sent) === hashToken(c.var.visitor.csrf)) return;
  throw new HubError('forbidden', 'This form is not of your present session, so nothing was done. Look again');
}
