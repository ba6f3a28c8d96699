import { objectAt, textAt } from '../../../json/value.ts';
import { NODE_FILES } from '../../../nodes/policy.ts';
import type { ObjectKind } from '../declaration.ts';

export const apiServer: ObjectKind = {
  group: 'config.openshift.io',
  kind: 'APIServer',
  resource: 'apiservers',
  singleton: 'cluster',
  effects: {
    spec: { effect: 'pods-restart', message: 'The API server pods restart, one at a time.' },
    'spec.clientCA': null,
    'spec.encryption': {
      effect: 'pods-restart',
      message: 'The API server pods restart, and rewrite the stored data. That takes 20 minutes or more.',
    },
  },
  onNodes: {
    fields: ['spec.tlsSecurityProfile'],
    atWorst: 'nodes-reboot',
    // The kubelet's file lists the ciphers in their order. Intermediate is what it has without a profile.
    entries(object) {
      const type = textAt(object, 'spec', 'tlsSecurityProfile', 'type') ?? 'Intermediate';
      const value = type === 'Custom' ? objectAt(object, 'spec', 'tlsSecurityProfile', 'custom') : type;
      if (type === 'Intermediate') return [];
      const files = [NODE_FILES.kubelet, '/etc/kubernetes/manifests/criometricsproxy.yaml'];
      return files.map((name) => ({ type: 'file', name, value }));
    },
  },
  operators: ['kube-apiserver', 'openshift-apiserver', 'authentication'],
};
