// The pages behind the sign-in.

import { CLUSTER_ACTIONS } from './actions/cluster.tsx';
import { PLAN_ACTIONS } from './actions/plan.tsx';
import { ROLLOUT_ACTIONS } from './actions/rollout.tsx';
import type { UiContext } from './context.ts';
import {
  ADDRESSES,
  AUDIT,
  CALENDAR,
  DISRUPTIONS,
  HOME,
  PLANS,
  POLICIES,
  PROFILES,
  ROLLOUTS,
  UPGRADE,
} from './links.ts';
import { addressesPage, domainPage } from './pages/addresses.tsx';
import { auditPage } from './pages/audit.tsx';
import { calendarPage } from './pages/calendar.tsx';
import { clusterPage } from './pages/cluster.tsx';
import { fieldsPage, renderedPage } from './pages/cluster-config.tsx';
import { diffPage, revisionsPage } from './pages/cluster-history.tsx';
import { hostsPage } from './pages/cluster-hosts.tsx';
import { objectsPage } from './pages/cluster-objects.tsx';
import { confirmationPage } from './pages/confirmation.tsx';
import { disruptionsPage } from './pages/disruptions.tsx';
import { fleetPage } from './pages/fleet.tsx';
import { planPage, plansPage } from './pages/plans.tsx';
import { policiesPage, policyPage } from './pages/policies.tsx';
import { profilePage, profilesPage } from './pages/profiles.tsx';
import { rolloutPage } from './pages/rollout.tsx';
import { rolloutsPage } from './pages/rollouts.tsx';
import { upgradePage } from './pages/upgrade.tsx';

type Routes = Record<string, (c: UiContext) => Promise<Response>>;

const [CLUSTER, ROLLOUT, PLAN] = [`${HOME}/clusters/:cluster`, `${ROLLOUTS}/:rollout`, `${PLANS}/:plan`];

/** These take a POST too. */
export const FORMS: Routes = {
  [`${CLUSTER}/do/:verb`]: confirmationPage(CLUSTER_ACTIONS),
  [`${ROLLOUT}/do/:verb`]: confirmationPage(ROLLOUT_ACTIONS),
  [`${PLAN}/do/:verb`]: confirmationPage(PLAN_ACTIONS),
};

export const PAGES: Routes = {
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
