// Where the nodes may pull images from: the Image config, and the three kinds of mirror set.

import type { KubeObject } from '../../../cluster/document.ts';
import { objectsIn } from '../../../cluster/object-list.ts';
import { quote } from '../../../findings/wording.ts';
import { memoised } from '../../../json/shared.ts';
import { type JsonObject, objectsAt, textAt, textsAt } from '../../../json/value.ts';
import type { NodeEntry } from '../../../nodes/config.ts';
import { NODE_FILES } from '../../../nodes/policy.ts';
import { liesWithin } from '../../../nodes/registries.ts';
import type { ObjectKind } from '../declaration.ts';

const CONFIG = 'config.openshift.io';
const LISTS = ['allowed', 'blocked', 'insecure', 'containerRuntimeSearch'].map((list) => `${list}Registries`);
const SCOPE = /^(?:\*\.[^*/@:\s]+|(?![a-z]+:\/\/)[^*\s]+)$/;
const RELEASE_REPOSITORY = 'quay.io/openshift-release-dev/ocp-release';

const listsOf = (image: KubeObject): string[][] => LISTS.map((list) => textsAt(image, 'spec', 'registrySources', list));

function imageEntries(image: KubeObject): NodeEntry[] {
  const [allowed = [], blocked = [], insecure = [], search = []] = listsOf(image);
  const settings = [
    ...blocked.map((scope) => ({ scope, blocked: true })),
    ...insecure.map((scope) => ({ scope, insecure: true })),
  ];
  const policy = [...allowed.map((scope) => `allow ${scope}`), ...blocked.map((scope) => `reject ${scope}`)].sort();
  const files: [string, unknown[]][] = [
    [NODE_FILES.registries, settings],
    [NODE_FILES.imagePolicy, policy],
    [NODE_FILES.searchRegistries, search],
  ];
  return files.filter(([, value]) => value.length > 0).map(([name, value]) => ({ type: 'file', name, value }));
}

export const image: ObjectKind = {
  group: CONFIG,
  kind: 'Image',
  resource: 'images',
  summary: 'Reloads for allowed registries, drains for blocked and insecure ones, reboots for search',
  singleton: 'cluster',
  effects: {
    spec: { effect: 'pods-restart', message: "OpenShift's API server pods restart." },
    'spec.registrySources': null,
  },
  onNodes: {
    fields: LISTS.slice(1).map((list) => `spec.registrySources.${list}`),
    atWorst: 'nodes-reboot',
    entries: imageEntries,
  },
  operators: ['machine-config'],
  check(object, note, { document }) {
    const lists = listsOf(object);
    const [allowed = [], blocked = []] = lists;
    const at = (list: number): string[] => ['spec', 'registrySources', LISTS[list] as string];
    if (allowed.length > 0 && blocked.length > 0)
      note('errors', 'registry-config', at(1), 'The operator takes allowedRegistries or this, not both. Keep one.');
    for (const [list, scopes] of lists.entries()) {
      const fault = scopes.findIndex((scope) => !SCOPE.test(scope));
      const message = `${quote(scopes[fault])} is no registry. Write HOST, HOST/REPOSITORY or *.DOMAIN, with no scheme.`;
      if (fault >= 0) note('errors', 'registry-config', [...at(list), fault], message);
    }
    const isMirrored = objectsIn(document).some((each) => mirrorsIn(each).length > 0);
    if (allowed.length > 0 && !isMirrored && !allowed.some((scope) => liesWithin(RELEASE_REPOSITORY, scope))) {
      const message =
        "Unless the release comes from one of these, nodes cannot pull OpenShift's own images. Add quay.io.";
      note('warnings', 'hazard-release-registry', at(0), message);
    }
  },
};

const MIRROR_FIELDS: Record<string, string> = {
  ImageDigestMirrorSet: 'imageDigestMirrors',
  ImageTagMirrorSet: 'imageTagMirrors',
  ImageContentSourcePolicy: 'repositoryDigestMirrors',
};

const mirrorsIn = (object: KubeObject): JsonObject[] => objectsAt(object, 'spec', MIRROR_FIELDS[object.kind] ?? '');
const blocksSource = (entry: JsonObject): boolean => entry.mirrorSourcePolicy === 'NeverContactSource';

function mirrorEntries(set: KubeObject): NodeEntry[] {
  const value = mirrorsIn(set)
    .map((entry) => ({
      scope: textAt(entry, 'source') ?? '',
      mirrors: textsAt(entry, 'mirrors'),
      blocked: blocksSource(entry),
      byTag: set.kind === 'ImageTagMirrorSet',
    }))
    .filter(({ scope, mirrors }) => mirrors.some((mirror) => mirror !== scope));
  return [{ type: 'file', name: NODE_FILES.registries, value }];
}

const hasSourcePolicy = ({ kind }: KubeObject): boolean => kind !== 'ImageContentSourcePolicy';

const blockedSources = memoised(
  (objects: KubeObject[]): ReadonlySet<unknown> =>
    new Set(
      objects
        .filter(hasSourcePolicy)
        .flatMap(mirrorsIn)
        .flatMap((each) => (blocksSource(each) ? each.source : [])),
    ),
);

function mirrorSet(group: string, kind: string, resource: string, summary: string): ObjectKind {
  return {
    group,
    kind,
    resource,
    summary,
    onNodes: { fields: ['spec'], atWorst: 'nodes-drain', entries: mirrorEntries },
    operators: ['machine-config'],
    check(object, note, { document }) {
      const blocked = blockedSources(objectsIn(document));
      for (const [i, entry] of hasSourcePolicy(object) ? mirrorsIn(object).entries() : []) {
        const message = `Another entry has NeverContactSource for ${quote(entry.source)}, and the operator refuses two policies for one source. Give both the same.`;
        if (!blocksSource(entry) && blocked.has(entry.source))
          note('errors', 'registry-config', ['spec', MIRROR_FIELDS[kind] as string, i], message);
      }
    },
  };
}

export const mirrorSets = [
  mirrorSet(
    CONFIG,
    'ImageDigestMirrorSet',
    'imagedigestmirrorsets',
    'Reloads CRI-O where it adds mirrors, and drains where it removes one',
  ),
  mirrorSet(CONFIG, 'ImageTagMirrorSet', 'imagetagmirrorsets', 'Drains, unless it only reorders'),
  mirrorSet(
    'operator.openshift.io',
    'ImageContentSourcePolicy',
    'imagecontentsourcepolicies',
    'Reloads CRI-O where it adds mirrors, and drains where it removes one',
  ),
];
