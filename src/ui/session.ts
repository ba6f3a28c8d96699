// The cookie holds the token itself: any hub can serve the next page, and revoking the token ends the session.
import type { MiddlewareHandler } from 'hono';
import { deleteCookie, getCookie, setCookie } from 'hono/cookie';
import type { CookieOptions } from 'hono/utils/cookie';
import { USER_ROLES } from '../domain/resources.ts';
import { admit } from '../hub/caller.ts';
import { HubError } from '../hub/error.ts';
import type { Hub } from '../hub/hub.ts';
import type { UiContext, UiEnv, Visitor } from './context.ts';
import { HOME, SIGN_IN, withQuery } from './links.ts';

const COOKIE = 'fleetconf_session';
const SESSION_SECONDS = 12 * 3600;

function cookieOptions(c: UiContext): CookieOptions {
  const proxied = c.req.header('x-forwarded-proto');
  const secure = [c.req.url, c.env.hub.settings.publicUrl, proxied].some((url) => url?.startsWith('https'));
  // Lax, so that a link in an alert opens signed in. No GET changes anything.
  return { path: HOME, httpOnly: true, sameSite: 'Lax', secure };
}

async function identify(hub: Hub, token: string): Promise<Visitor> {
  const caller = await admit(hub, token);
  if (!USER_ROLES.some((role) => role === caller.role)) {
    throw new HubError('unauthenticated', "That is an agent's token. Use one of role viewer, editor or admin");
  }
  return { caller: { ...caller, role: 'viewer' }, role: caller.role };
}

export function isBadToken(error: unknown): error is HubError {
  return error instanceof HubError && error.code === 'unauthenticated';
}

export async function startSession(c: UiContext, token: string): Promise<void> {
  await identify(c.env.hub, token);
  setCookie(c, COOKIE, token, { ...cookieOptions(c), maxAge: SESSION_SECONDS });
}

export function endSession(c: UiContext): void {
  deleteCookie(c, COOKIE, cookieOptions(c));
}

export const requireSession: MiddlewareHandler<UiEnv> = async (c, next) => {
  const token = getCookie(c, COOKIE);
  try {
    if (token) c.set('visitor', await identify(c.env.hub, token));
  } catch (error) {
    if (!isBadToken(error)) throw error;
    endSession(c);
  }
  if (c.var.visitor) return next();
  const { pathname, search } = new URL(c.req.url);
  const wanted = pathname + search;
  return c.redirect(withQuery(SIGN_IN, { next: wanted === HOME ? undefined : wanted, ended: token && 'true' }), 303);
};

export const requireSameOrigin: MiddlewareHandler<UiEnv> = (c, next) => {
  const [site, origin] = [c.req.header('sec-fetch-site'), c.req.header('origin')];
  const own = [c.req.url, c.env.hub.settings.publicUrl].some((url) => url && new URL(url).origin === origin);
  // Browsers send Sec-Fetch-Site only over HTTPS and to loopback.
  if (site ? site === 'same-origin' : own) return next();
  throw new HubError('forbidden', 'This form was not sent from a page of this hub. Open the page and try again');
};
