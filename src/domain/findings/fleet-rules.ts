import { findingFactory, ruleTable } from './finding.ts';

export const FLEET_RULES = ruleTable({
  fleet: {
    'agent-outdated': 'The agent has not reported the permission that this needs.',
    'allocation-kept': 'A block is no longer declared, but may still be in use.',
    'allocation-unavailable': 'The pool is missing or full, or the block cannot grow.',
    'default-disruption-limit': 'Warning: the reboot waits for the default limit.',
    'drift-undone': 'Warning: this lets the agent undo a change that was made by hand.',
    'fleet-overlap': "A range overlaps another cluster's, or what a pool reserves.",
    'plan-clears-paused': "Warning: the plan clears a cluster's `paused`.",
    'plan-deletes-held': 'Warning: the plan deletes a cluster that someone holds.',
    'plan-ends-observe': 'Warning: the plan takes a cluster out of observe mode.',
    'plan-releases-held': 'Warning: an earlier write that was held back goes out too.',
    'plan-rollout-fell-short': "Warning: this profile's rollout was aborted or rolled back.",
    'plan-stale': 'The plan would no longer do what it showed.',
    'plan-stale-checkout': "Warning: the checkout may lack its owner's last commit.",
    'plan-takeover': 'Warning: the plan takes resources from another owner.',
    'pool-paused': "Warning: a paused pool's nodes get this whenever it is unpaused.",
    'procedure-hosts-mtu': 'An MTU migration needs `hosts.mtu`.',
    'procedure-under-way': 'The write changes the target of an MTU migration that has begun.',
    'profile-conflict': 'Two profiles of equal priority set one field differently.',
    'profile-reference': 'A profile refers to a value that the cluster lacks.',
    'profile-value': 'A value does not fit the place where a profile puts it.',
    'revert-unavailable': 'Warning: `revertIfCutOff` cannot take this change back.',
    'rollout-empty-wave': 'Warning: a wave alters no cluster, and so proves nothing.',
    'rollout-has-failures': 'Warning: the rollout would go on past these failed clusters.',
    'rollout-skips-failed': 'Warning: `--skip-failed` would accept these clusters as they are.',
    'rollout-would-fail': 'Warning: the cluster would refuse a rollout, or its rollback.',
  },
  policy: {
    'policy-require': 'The effective document breaks a rule of a policy.',
    'policy-still-broken': 'Warning: the cluster breaks a rule of a policy, as it did before.',
  },
  schema: {
    'request-field': 'A field of the request is missing, unknown or malformed.',
  },
});

export const fleetFinding = findingFactory(FLEET_RULES);
