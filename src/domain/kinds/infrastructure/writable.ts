// The fields of Infrastructure that the agent writes, and the failure domains among them. The agent imports this file.

import type { ClusterDocument, Observed } from '../../cluster/document.ts';
import { CONTROL_PLANE_SETS } from '../../cluster/refs.ts';
import {
  type JsonObject,
  mergePatch,
  nested,
  objectAt,
  objectsAt,
  sameJson,
  textAt,
  valueAt,
} from '../../json/value.ts';
import { PLATFORM_TRAITS } from '../../platforms/traits.ts';
import type { Read } from '../agent-kind.ts';

/** The fields of Infrastructure's spec that may change after installation. */
const WRITABLE_FIELDS = [
  ['cloudConfig'],
  ...PLATFORM_TRAITS.flatMap(({ key, writable = [] }) =>
    writable.map((field) => ['platformSpec', key as string, field]),
  ),
];

/** Returns the writable fields that the document sets, or undefined if it sets none. */
export function writableSpec({ infrastructure }: ClusterDocument): JsonObject | undefined {
  let spec: unknown;
  for (const field of WRITABLE_FIELDS) {
    const value = valueAt(infrastructure, ['spec', ...field]);
    if (value === undefined || value === null) continue;
    spec = mergePatch(spec, nested(field, value));
  }
  return spec as JsonObject | undefined;
}

// The control-plane machine set operator copies a failure domain's fields from Infrastructure into its machines. So
// while a ControlPlaneMachineSet is Active, editing a domain that it uses replaces control-plane machines.

export const FAILURE_DOMAINS = 'failureDomains';

/** The platforms with failure domains. Each has the same key in Infrastructure and in a ControlPlaneMachineSet. */
const PLATFORM_KEYS = PLATFORM_TRAITS.flatMap(({ key, writable }) =>
  key && writable?.includes(FAILURE_DOMAINS) ? key : [],
);

/** Failure domains by name. */
export type Domains = Map<string, JsonObject>;

/** Returns the platform's key in `platformSpec`, or undefined on a platform without failure domains. */
export function platformKeyIn(infrastructure: unknown): string | undefined {
  return PLATFORM_KEYS.find((key) => objectAt(infrastructure, 'spec', 'platformSpec', key));
}

export function domainsIn(infrastructure: unknown): Domains {
  const key = platformKeyIn(infrastructure) ?? '';
  const domains = objectsAt(infrastructure, 'spec', 'platformSpec', key, FAILURE_DOMAINS);
  return new Map(domains.map((domain) => [textAt(domain, 'name') ?? '', domain]));
}

export function activeControlPlaneSets(read: Read): JsonObject[] {
  return objectsAt(read(CONTROL_PLANE_SETS), 'items').filter((set) => textAt(set, 'spec', 'state') === 'Active');
}

/** Names the domains that the control plane uses. Returns undefined where the agent cannot list the sets. */
export function controlPlaneDomainsIn(read: Read): Observed['controlPlaneDomains'] {
  if (!read(CONTROL_PLANE_SETS)) return undefined;
  return activeControlPlaneSets(read)
    .map((set) => objectAt(set, 'spec', 'template', 'machines_v1beta1_machine_openshift_io', FAILURE_DOMAINS))
    .flatMap((domains) => PLATFORM_KEYS.flatMap((key) => objectsAt(domains, key)))
    .flatMap((domain) => textAt(domain, 'name') ?? []);
}

/**
 * Names the domains whose change replaces control-plane machines. Where `inUse` is not known, every existing domain
 * counts as in use.
 */
export function disruptedDomains(present: Domains, next: Domains, inUse: readonly string[] | undefined): string[] {
  return [...new Set(inUse ?? present.keys())].filter((name) => !sameJson(present.get(name), next.get(name)));
}
