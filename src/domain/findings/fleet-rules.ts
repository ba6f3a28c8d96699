import { findingFactory, ruleTable } from './finding.ts';

export const FLEET_RULES = ruleTable({
  fleet: [
    'agent-outdated',
    'allocation-kept',
    'allocation-unavailable',
    'default-disruption-limit',
    'drift-undone',
    'fleet-overlap',
    'plan-clears-paused',
    'plan-deletes-held',
    'plan-ends-observe',
    'plan-releases-held',
    'plan-rollout-fell-short',
    'plan-stale',
    'plan-stale-checkout',
    'plan-takeover',
    'pool-paused',
    'procedure-hosts-mtu',
    'procedure-under-way',
    'profile-conflict',
    'profile-reference',
    'profile-value',
    'revert-unavailable',
    'rollout-empty-wave',
    'rollout-has-failures',
    'rollout-skips-failed',
    'rollout-would-fail',
  ],
  policy: ['policy-require', 'policy-still-broken'],
  schema: ['request-field'],
});

export const fleetFinding = findingFactory(FLEET_RULES);
