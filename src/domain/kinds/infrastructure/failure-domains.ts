// The control-plane machine set operator copies a failure domain's fields from Infrastructure into the machines that it
// wants. So while its set is Active, editing a domain that the set uses replaces control-plane machines.
import type { Observed } from '../../cluster/document.ts';
import { CONTROL_PLANE_SETS } from '../../cluster/refs.ts';
import { type JsonObject, objectAt, objectsAt, sameJson, textAt } from '../../json/value.ts';
import { PLATFORM_TRAITS } from '../../platforms/traits.ts';
import type { Read } from '../agent-kind.ts';

export const FAILURE_DOMAINS = 'failureDomains';

/** Each has the same key in Infrastructure and in a ControlPlaneMachineSet. */
const PLATFORM_KEYS = PLATFORM_TRAITS.flatMap(({ key, writable }) =>
  key && writable?.includes(FAILURE_DOMAINS) ? key : [],
);

/** By name. */
export type Domains = Map<string, JsonObject>;

/** Undefined on a platform whose Infrastructure has no failure domains. */
export function platformKeyIn(infrastructure: unknown): string | undefined {
  return PLATFORM_KEYS.find((key) => objectAt(infrastructure, 'spec', 'platformSpec', key));
}

export function domainsIn(infrastructure: unknown): Domains {
  const domains = objectsAt(
    infrastructure,
    'spec',
    'platformSpec',
    platformKeyIn(infrastructure) ?? '',
    FAILURE_DOMAINS,
  );
  return new Map(domains.map((domain) => [textAt(domain, 'name') ?? '', domain]));
}

export function activeControlPlaneSets(read: Read): JsonObject[] {
  return objectsAt(read(CONTROL_PLANE_SETS), 'items').filter((set) => textAt(set, 'spec', 'state') === 'Active');
}

/** Undefined where the agent may not list the sets, or the cluster lacks their kind. */
export function controlPlaneDomainsIn(read: Read): Observed['controlPlaneDomains'] {
  if (!read(CONTROL_PLANE_SETS)) return undefined;
  return activeControlPlaneSets(read)
    .map((set) => objectAt(set, 'spec', 'template', 'machines_v1beta1_machine_openshift_io', FAILURE_DOMAINS))
    .flatMap((domains) => PLATFORM_KEYS.flatMap((key) => objectsAt(domains, key)))
    .flatMap((domain) => textAt(domain, 'name') ?? []);
}

/**
 * The domains whose change replaces control-plane machines, or may do so where `inUse` is not known. Any domain may be
 * in use then, except one that does not exist yet.
 */
export function disruptedDomains(present: Domains, next: Domains, inUse: readonly string[] | undefined): string[] {
  return [...new Set(inUse ?? present.keys())].filter((name) => !sameJson(present.get(name), next.get(name)));
}
