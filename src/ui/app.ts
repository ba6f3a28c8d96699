// The hub's web pages. They are rendered on the server from the same use cases as the API, and work without a script:
// `assets/live.js` only refreshes them. `pages/` has a file for each section, `parts/` what several pages show, and
// `actions/` the buttons that change something. Every page reads as a viewer, so none can show a credential.

import { Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { createMiddleware } from 'hono/factory';
import { secureHeaders } from 'hono/secure-headers';
import { HubError } from '../hub/core/error.ts';
import { confirmationPage } from './actions/action.tsx';
import { CLUSTER_ACTIONS } from './actions/cluster.tsx';
import { PLAN_ACTIONS } from './actions/plan.tsx';
import { ROLLOUT_ACTIONS } from './actions/rollout.tsx';
import { type Assets, serveAsset } from './assets.ts';
import { type OpenApi, renderReference } from './docs/reference.tsx';
import { errorPage } from './layout.tsx';
import {
  ADDRESSES,
  ASSETS,
  AUDIT,
  CALENDAR,
  CALLBACK,
  DISRUPTIONS,
  DOCS,
  HOME,
  PLANS,
  POLICIES,
  PROFILES,
  ROLLOUTS,
  SIGN_IN,
  SIGN_ON,
  SIGN_OUT,
  UPGRADE,
} from './links.ts';
import { addressesPage, domainPage } from './pages/addresses.tsx';
import { auditPage } from './pages/audit.tsx';
import { calendarPage } from './pages/calendar.tsx';
import { clusterPage } from './pages/cluster.tsx';
import { diffPage, fieldsPage, renderedPage, revisionsPage } from './pages/cluster-config.tsx';
import { hostsPage } from './pages/cluster-hosts.tsx';
import { objectsPage } from './pages/cluster-objects.tsx';
import { disruptionsPage } from './pages/disruptions.tsx';
import { fleetPage } from './pages/fleet.tsx';
import { planPage, plansPage } from './pages/plans.tsx';
import { policiesPage, policyPage } from './pages/policies.tsx';
import { profilePage, profilesPage } from './pages/profiles.tsx';
import { rolloutPage, rolloutsPage } from './pages/rollouts.tsx';
import { goToIssuer, returnFromIssuer, signInPage, signInWithToken, signOut } from './pages/sign-in.tsx';
import { upgradePage } from './pages/upgrade.tsx';
import type { UiContext, UiEnv } from './request.ts';
import { requireSameOrigin, requireSession } from './session.ts';

type Routes = Record<string, (c: UiContext) => Promise<Response>>;

const [CLUSTER, ROLLOUT, PLAN] = [`${HOME}/clusters/:cluster`, `${ROLLOUTS}/:rollout`, `${PLANS}/:plan`];

/** The confirmations, which take a POST too. */
const FORMS: Routes = {
  [`${CLUSTER}/do/:verb`]: confirmationPage(CLUSTER_ACTIONS),
  [`${ROLLOUT}/do/:verb`]: confirmationPage(ROLLOUT_ACTIONS),
  [`${PLAN}/do/:verb`]: confirmationPage(PLAN_ACTIONS),
};

/** The pages behind the sign-in. */
const PAGES: Routes = {
  [HOME]: fleetPage,
  [CLUSTER]: clusterPage,
  [`${CLUSTER}/objects`]: objectsPage,
  [`${CLUSTER}/hosts`]: hostsPage,
  [`${CLUSTER}/fields`]: fieldsPage,
  [`${CLUSTER}/rendered`]: renderedPage,
  [`${CLUSTER}/revisions`]: revisionsPage,
  [`${CLUSTER}/diff`]: diffPage,
  [ROLLOUTS]: rolloutsPage,
  [ROLLOUT]: rolloutPage,
  [CALENDAR]: calendarPage,
  [DISRUPTIONS]: disruptionsPage,
  [PLANS]: plansPage,
  [PLAN]: planPage,
  [PROFILES]: profilesPage,
  [`${PROFILES}/:profile`]: profilePage,
  [POLICIES]: policiesPage,
  [`${POLICIES}/:policy`]: policyPage,
  [ADDRESSES]: addressesPage,
  [`${ADDRESSES}/:domain`]: domainPage,
  [UPGRADE]: upgradePage,
  [AUDIT]: auditPage,
  ...FORMS,
};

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
  // HSTS binds the whole host, so whoever terminates TLS should set it.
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
  app.post(SIGN_IN, requireSameOrigin, smallForm, signInWithToken);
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
