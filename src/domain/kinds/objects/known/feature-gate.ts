import type { ObjectKind } from '../declaration.ts';

export const featureGate: ObjectKind = {
  group: 'config.openshift.io',
  kind: 'FeatureGate',
  resource: 'featuregates',
  summary: 'Reboots, and is irreversible',
  singleton: 'cluster',
  effects: {
    spec: {
      effect: 'nodes-reboot',
      destroys: true,
      message: 'Every node reboots. A cluster cannot leave a preview or custom feature set, nor upgrade with one.',
    },
  },
  operators: ['machine-config'],
};
