import { findingFactory, type Rule } from '../finding.ts';

export const FLEET_RULES = {
  'fleet-overlap': {
    layer: 'fleet',
    reason:
      'Clusters of one `addressing.domain` route to each other, so a pod or service range may not overlap any range or allocation of another cluster. Only machine networks can be shared.',
    wayOut: 'Pick a free range, or take one from a pool.',
  },
  'profile-conflict': {
    layer: 'fleet',
    reason: 'Two profiles of equal priority set one field differently, so neither can win.',
    wayOut: 'Give one a higher priority, or narrow a selector.',
  },
  'profile-reference': {
    layer: 'fleet',
    reason: 'A profile refers to a label, variable or allocation that the cluster lacks, or to nothing known.',
    wayOut: 'Give the cluster that value, or narrow the selector. Write `$${` for a literal `${`.',
  },
  'profile-value': {
    layer: 'fleet',
    reason: 'A value cannot stay one value at the place where a profile puts it into a cloud config.',
    wayOut: 'Quote the reference in the profile, or change the value.',
  },
  'rollout-empty-wave': {
    layer: 'fleet',
    reason: 'Warning. A wave has no cluster that the change alters, so a later wave gets the change unproven.',
    wayOut: "Correct the wave's selector, or label a cluster for it.",
  },
  'request-field': {
    layer: 'schema',
    reason: 'A field of a request other than a cluster document is missing, unknown or of the wrong form.',
    wayOut: 'Correct the field that the finding names.',
  },
} satisfies Record<string, Rule>;

export const fleetFinding = findingFactory(FLEET_RULES);
