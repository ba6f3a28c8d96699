import type { KubeObject } from '../../../cluster/document.ts';
import { SOURCE_NAMESPACE } from '../../../cluster/refs.ts';
import { quote } from '../../../findings/wording.ts';
import { listAt, objectAt, type Path, textAt, textsAt } from '../../../json/value.ts';
import { NODE_FILES } from '../../../nodes/policy.ts';
import { type CheckContext, type Note, type ObjectKind, referenceAt, reporter } from '../declaration.ts';
import { apiHost, dnsName } from './context.ts';
import { checkApiServerProfile, checkPatterns } from './tls.ts';

const CERTIFICATES = ['spec', 'servingCerts', 'namedCertificates'];
const MOST_CERTIFICATES = 10;
const SERVICE_NAME = /^kubernetes(?:\.default(?:\.svc(?:\.cluster\.local)?)?)?$/;

/** Nodes and pods trust only the cluster's own certificate for the internal names. A wildcard never replaces it. */
function checkInternalName(name: string, path: Path, note: Note, context: CheckContext): void {
  const internal = apiHost(context, 'apiServerInternalURI');
  const isSure = name === internal || SERVICE_NAME.test(name);
  if (!isSure && (internal || !name.startsWith('api-int.'))) return;
  const message = `Nodes or pods reach the API server as ${quote(name)}, and trust only the cluster's own certificate for it, so they would be cut off. Remove this name.`;
  note(isSure ? 'errors' : 'warnings', 'hazard-api-certificate', path, message, name);
}

function checkCertificates(object: KubeObject, note: Note, context: CheckContext): void {
  const refuse = (path: Path, fault: string, subject?: string): void =>
    note('errors', 'api-server-config', path, `The operator keeps its earlier certificates, since ${fault}.`, subject);
  const certificates = listAt(object, ...CERTIFICATES) ?? [];
  if (certificates.length > MOST_CERTIFICATES)
    refuse(CERTIFICATES, `it takes at most ${MOST_CERTIFICATES}. Use certificates that have several names`);
  const secrets = new Map<string, string | undefined>();
  for (const [i, certificate] of certificates.entries()) {
    const [secret, path] = [textAt(certificate, 'servingCertificate', 'name'), [...CERTIFICATES, i, 'names']];
    if (!secret) refuse([...CERTIFICATES, i], 'this one names no Secret. Set servingCertificate.name');
    for (const name of new Set(textsAt(certificate, 'names').map(dnsName))) {
      const repeated = `${quote(name)} is also a name of the certificate ${quote(secrets.get(name))}. List it once`;
      if (secrets.has(name)) refuse(path, repeated, name);
      secrets.set(name, secret);
      checkInternalName(name, path, note, context);
    }
  }
}

export const apiServer: ObjectKind = {
  group: 'config.openshift.io',
  kind: 'APIServer',
  resource: 'apiservers',
  summary: 'Restarts the API servers. Another TLS profile reboots every node',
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
  references: (object) => [
    ...(listAt(object, ...CERTIFICATES) ?? []).flatMap((_, i) =>
      referenceAt(object, [...CERTIFICATES, i, 'servingCertificate'], 'Secret', SOURCE_NAMESPACE),
    ),
    ...referenceAt(object, ['spec', 'clientCA'], 'ConfigMap', SOURCE_NAMESPACE),
  ],
  check(object, note, context) {
    const refuse = reporter(note, 'errors', 'api-server-config');
    checkApiServerProfile(object, refuse);
    checkPatterns(object, ['spec', 'additionalCORSAllowedOrigins'], refuse);
    checkCertificates(object, note, context);
  },
};
