import type { Route } from '../route.ts';
import { agentRoutes } from './agents.ts';
import { planRoutes, policyRoutes, profileRoutes, rolloutRoutes } from './changes.ts';
import { clusterRoutes, documentRoutes, releaseRoutes } from './clusters.ts';
import { addressRoutes, fleetRoutes, issuerRoutes, serviceRoutes, tokenRoutes, webhookRoutes } from './fleet.ts';

/** Every route that takes a token, under its OpenAPI tag. */
export const ROUTE_GROUPS: Record<string, Route[]> = {
  Documents: documentRoutes,
  Clusters: clusterRoutes,
  Agents: agentRoutes,
  Profiles: profileRoutes,
  Rollouts: rolloutRoutes,
  Policies: policyRoutes,
  Plans: planRoutes,
  Addresses: addressRoutes,
  Releases: releaseRoutes,
  Fleet: fleetRoutes,
  Tokens: tokenRoutes,
  'Sign-on': issuerRoutes,
  Webhooks: webhookRoutes,
  Service: serviceRoutes,
};

export const ROUTES = Object.values(ROUTE_GROUPS).flat();
