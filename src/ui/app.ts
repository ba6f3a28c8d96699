import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { secureHeaders } from 'hono/secure-headers';
import { HubError } from '../hub/error.ts';
import { ASSETS, serveAsset } from './assets/index.ts';
import type { UiEnv } from './context.ts';
import type { OpenApi } from './docs/openapi.ts';
import { renderReference } from './docs/reference.tsx';
import { ADDRESSES, DOCS, HOME, ROLLOUTS, SIGN_IN, SIGN_OUT } from './links.ts';
import { addressesPage, domainPage } from './pages/addresses.tsx';
import { clusterPage } from './pages/cluster.tsx';
import { fieldsPage, renderedPage } from './pages/cluster-config.tsx';
import { diffPage, revisionsPage } from './pages/cluster-history.tsx';
import { errorPage } from './pages/error.tsx';
import { fleetPage } from './pages/fleet.tsx';
import { rolloutPage } from './pages/rollout.tsx';
import { rolloutsPage } from './pages/rollouts.tsx';
import { signIn, signInPage, signOut } from './pages/sign-in.tsx';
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
    throw new HubError('too-large', `The form holds over ${MAX_FORM_BYTES} bytes. Paste nothing but the token`);
  },
});

export function createUi(openApiDocument: () => Promise<object>): Hono<UiEnv> {
  const app = new Hono<UiEnv>();
  app.onError(errorPage);
  app.get('/', (c) => c.redirect(HOME));

  let reference: string | undefined;
  app.get(DOCS, pageHeaders, async (c) => {
    reference ??= await renderReference((await openApiDocument()) as OpenApi);
    return c.html(reference);
  });

  app.use(`${HOME}/*`, pageHeaders, (c, next) => {
    c.header('cache-control', 'no-store');
    return next();
  });
  app.get(`${ASSETS}/:file`, serveAsset);
  app.get(SIGN_IN, signInPage);
  app.post(SIGN_IN, requireSameOrigin, smallForm, signIn);
  app.post(SIGN_OUT, requireSameOrigin, signOut);

  app.get(`${HOME}/*`, requireSession);
  app.get(HOME, fleetPage);
  app.get(`${HOME}/clusters/:cluster`, clusterPage);
  app.get(`${HOME}/clusters/:cluster/fields`, fieldsPage);
  app.get(`${HOME}/clusters/:cluster/rendered`, renderedPage);
  app.get(`${HOME}/clusters/:cluster/revisions`, revisionsPage);
  app.get(`${HOME}/clusters/:cluster/diff`, diffPage);
  app.get(ROLLOUTS, rolloutsPage);
  app.get(`${ROLLOUTS}/:rollout`, rolloutPage);
  app.get(ADDRESSES, addressesPage);
  app.get(`${ADDRESSES}/:domain`, domainPage);
  app.all(`${HOME}/*`, (c) => {
    const { pathname, search } = new URL(c.req.url);
    if (pathname.endsWith('/')) return c.redirect(pathname.slice(0, -1) + search);
    throw new HubError('not-found', 'There is no page at this address');
  });
  return app;
}
