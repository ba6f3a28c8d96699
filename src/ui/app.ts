import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { createMiddleware } from 'hono/factory';
import { secureHeaders } from 'hono/secure-headers';
import { HubError } from '../hub/core/error.ts';
import { type Assets, serveAsset } from './assets.ts';
import type { UiEnv } from './context.ts';
import type { OpenApi } from './docs/openapi.ts';
import { renderReference } from './docs/reference.tsx';
import { ASSETS, CALLBACK, DOCS, HOME, SIGN_IN, SIGN_ON, SIGN_OUT } from './links.ts';
import { errorPage } from './pages/error.tsx';
import { goToIssuer, returnFromIssuer, signIn, signInPage, signOut } from './pages/sign-in.tsx';
import { FORMS, PAGES } from './routes.ts';
import { requireSameOrigin, requireSession } from './session.ts';

const MAX_FORM_BYTES = 32 * 1024;
const [SELF, NONE] = [["'self'"], ["'none'"]];

const pageHeaders = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: NONE,
    styleSrc: SELF,
    scriptSrc: SELF,
    imgSrc: SELF,
    connectSrc: SELF,
    formAction: SELF,
    baseUri: NONE,
    frameAncestors: NONE,
  },
  // Under `no-referrer` a browser would send our own forms with `Origin: null`.
  referrerPolicy: 'same-origin',
  xFrameOptions: 'DENY',
  // It binds the whole host, so it is for whoever ends TLS to set.
  strictTransportSecurity: false,
});

const smallForm = bodyLimit({
  maxSize: MAX_FORM_BYTES,
  onError() {
    throw new HubError('too-large', `The form holds over ${MAX_FORM_BYTES} bytes, which is more than any field takes`);
  },
});

export function createUi(openApiDocument: () => Promise<object>, assets: Assets): Hono<UiEnv> {
  const app = new Hono<UiEnv>();
  app.onError(errorPage);
  const withAssets = createMiddleware<UiEnv>((c, next) => {
    c.set('assets', assets);
    return next();
  });
  app.get('/', (c) => c.redirect(HOME));

  app.get(`${DOCS}/`, (c) => c.redirect(DOCS));

  let reference: string | undefined;
  app.get(DOCS, withAssets, pageHeaders, async (c) => {
    reference ??= await renderReference(c, (await openApiDocument()) as OpenApi);
    return c.html(reference);
  });

  app.use(`${HOME}/*`, withAssets, pageHeaders, (c, next) => {
    c.header('cache-control', 'no-store');
    return next();
  });
  app.get(`${ASSETS}/:file`, (c) => serveAsset(c, assets));
  app.get(SIGN_IN, signInPage);
  app.post(SIGN_IN, requireSameOrigin, smallForm, signIn);
  app.get(`${SIGN_ON}/:issuer`, goToIssuer);
  app.get(CALLBACK, returnFromIssuer);
  app.post(SIGN_OUT, requireSameOrigin, signOut);

  app.get(`${HOME}/*`, requireSession);
  for (const [path, page] of Object.entries(PAGES)) app.get(path, page);
  for (const [path, page] of Object.entries(FORMS)) app.post(path, requireSameOrigin, smallForm, requireSession, page);
  app.all(`${HOME}/*`, (c) => {
    const { pathname, search } = new URL(c.req.url);
    if (pathname.endsWith('/')) return c.redirect(pathname.slice(0, -1) + search);
    throw new HubError('not-found', 'There is no page at this address');
  });
  return app;
}
