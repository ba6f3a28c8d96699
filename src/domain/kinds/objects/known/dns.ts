import type { ObjectKind } from '../declaration.ts';

export const dnsOperator: ObjectKind = {
  group: 'operator.openshift.io',
  kind: 'DNS',
  resource: 'dnses',
  singleton: 'default',
  effects: {
    spec: { effect: 'none', message: 'CoreDNS reloads its config. Its pods restart only for a new CA bundle.' },
    'spec.nodePlacement': { effect: 'pods-restart', message: 'The DNS pods restart, node by node.' },
  },
  operators: ['dns'],
  numbers: ['spec.upstreamResolvers.upstreams.*.port'],
};
