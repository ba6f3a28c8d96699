// Kubernetes' own kinds, which other objects name or live in.

import type { KubeObject } from '../../../cluster/document.ts';
import { namespacedName } from '../../../cluster/object-list.ts';
import { SOURCE_NAMESPACE } from '../../../cluster/refs.ts';
import { quote } from '../../../findings/wording.ts';
import { isPemBundle, unreadCertificate } from '../../../formats/pem.ts';
import { fieldsOf, isObject, omit, present } from '../../../json/value.ts';
import { embeddingFault } from '../../../nodes/files.ts';
import { NODE_FILES } from '../../../nodes/policy.ts';
import { BUNDLE_KEY, certificatesIn, INSTALLER_BUNDLE_NAME } from '../../proxy/objects.ts';
import { type Note, type ObjectKind, reporter } from '../declaration.ts';

const isNamed = ({ metadata }: KubeObject, ...names: (string | undefined)[]): boolean =>
  metadata.namespace === SOURCE_NAMESPACE && names.includes(metadata.name);

/** Checks the fields of a kind that has no CRD. The fields in `maps` hold text by key, and `others` are the rest. */
function checkFields(object: KubeObject, note: Note, maps: string[], others: string[]): void {
  const refuse = reporter(note, 'errors', 'object-field');
  for (const [field, value] of Object.entries(omit(object, ['apiVersion', 'kind', 'metadata', ...others]))) {
    if (!maps.includes(field)) refuse([field], `A ${object.kind} has no ${quote(field)}.`);
    else if (!isObject(value)) refuse([field], 'This must be a map of texts.');
    else {
      for (const key of Object.keys(value).filter((each) => typeof value[each] !== 'string'))
        refuse([field, key], 'This must be text. Put it in quotes.');
    }
  }
}

export const namespace: ObjectKind = {
  group: '',
  kind: 'Namespace',
  resource: 'namespaces',
  summary: 'Does nothing. Deleting it is irreversible',
  builtIn: true,
  stage: 'definitions',
  onDelete: { effect: 'pods-restart', destroys: true, message: 'Everything in the Namespace is deleted with it.' },
  unmanaged: [
    ['spec'],
    ['metadata', 'labels', 'kubernetes.io/metadata.name'],
    ...['mcs', 'supplemental-groups', 'uid-range'].map((key) => [
      'metadata',
      'annotations',
      `openshift.io/sa.scc.${key}`,
    ]),
  ],
  checkAlone: (object, note) => checkFields(object, note, [], ['spec']),
};

export const customResourceDefinition: ObjectKind = {
  group: 'apiextensions.k8s.io',
  kind: 'CustomResourceDefinition',
  resource: 'customresourcedefinitions',
  summary: 'Does nothing. Deleting it is irreversible',
  builtIn: true,
  stage: 'definitions',
  onDelete: { effect: 'nodes-reboot', destroys: true, message: 'Every object of its kind is deleted with it.' },
  settles: { condition: 'Established' },
};

export const configMap: ObjectKind = {
  group: '',
  kind: 'ConfigMap',
  resource: 'configmaps',
  summary: 'Does nothing, but `user-ca-bundle` restarts CRI-O and `machine-config-osimageurl` reboots',
  namespaced: true,
  builtIn: true,
  stage: 'prerequisites',
  onNodes: {
    fields: [],
    atWorst: 'pods-restart',
    entries(object, { trustedCA }) {
      const value = object.data;
      // The nodes get the installer's bundle whether or not the Proxy names it.
      if (isNamed(object, INSTALLER_BUNDLE_NAME, trustedCA))
        return [{ type: 'file', name: NODE_FILES.trustBundle, value }];
      const isOsImage = namespacedName(object) === 'openshift-machine-config-operator/machine-config-osimageurl';
      return isOsImage ? [{ type: 'os', name: 'osImageURL', value }] : undefined;
    },
  },
  checkAlone(object, note, { trustedCA }) {
    checkFields(object, note, ['data', 'binaryData'], ['immutable']);
    const fault = isNamed(object, INSTALLER_BUNDLE_NAME, trustedCA) && embeddingFault(certificatesIn(object) ?? '');
    if (fault) note('errors', 'hazard-unrenderable', ['data', BUNDLE_KEY], fault.message);
    for (const [key, text] of Object.entries(fieldsOf(object.data))) {
      const unread = typeof text === 'string' && isPemBundle(key, text) && unreadCertificate(text);
      if (unread) note('errors', 'hazard-unread-certificate', ['data', key], unread);
    }
  },
};

export const secret: ObjectKind = {
  group: '',
  kind: 'Secret',
  resource: 'secrets',
  summary: 'Does nothing. Deleting it is irreversible',
  namespaced: true,
  builtIn: true,
  stage: 'prerequisites',
  onNodes: {
    fields: [],
    atWorst: 'none',
    entries: (object) =>
      isNamed(object, 'pull-secret') ? [{ type: 'file', name: NODE_FILES.pullSecret, value: object.data }] : undefined,
  },
  onDelete: { effect: 'none', destroys: true, message: 'Whatever others have added to the Secret is lost.' },
  secrets: ['data.*', 'stringData.*'],
  normalise({ stringData, ...object }) {
    const encoded = Object.entries(fieldsOf(stringData)).map(([key, text]) => [
      key,
      Buffer.from(String(text)).toString('base64'),
    ]);
    return stringData ? { ...object, data: { ...fieldsOf(object.data), ...Object.fromEntries(encoded) } } : object;
  },
  checkAlone(object, note) {
    checkFields(object, note, ['data', 'stringData'], ['immutable', 'type']);
    const message =
      'The hub would store these values, and every editor could read them. Deliver an ExternalSecret or a SealedSecret, or waive hazard-inline-secret.';
    for (const field of ['data', 'stringData'].filter((each) => present(fieldsOf(object[each]))))
      note('errors', 'hazard-inline-secret', [field], message);
  },
};
