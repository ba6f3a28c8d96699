import type { Route } from '../http/route.ts';
import { addressRoutes } from './addresses.ts';
import { bundleRoutes } from './bundle.ts';
import { clusterRoutes } from './clusters.ts';
import { documentRoutes } from './documents.ts';
import { enrolmentRoutes } from './enrolment.ts';
import { fleetRoutes } from './fleet.ts';
import { poolRoutes } from './pools.ts';
import { profileRoutes } from './profiles.ts';
import { revisionRoutes } from './revisions.ts';
import { rolloutRoutes } from './rollouts.ts';
import { serviceRoutes } from './service.ts';
import { statusRoutes } from './status.ts';
import { tokenRoutes } from './tokens.ts';

/** Every route that takes a token, under its OpenAPI tag. */
export const ROUTE_GROUPS: Record<string, Route[]> = {
  Documents: documentRoutes,
  Clusters: [...clusterRoutes, ...revisionRoutes],
  Agents: [...bundleRoutes, ...statusRoutes, ...enrolmentRoutes],
  Profiles: [...profileRoutes, ...rolloutRoutes],
  Addresses: [...poolRoutes, ...addressRoutes],
  Fleet: fleetRoutes,
  Tokens: tokenRoutes,
  Service: serviceRoutes,
};

export const ROUTES = Object.values(ROUTE_GROUPS).flat();
