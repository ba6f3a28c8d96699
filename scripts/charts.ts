// The charts' templates only choose among, and fill in, the parts that this takes from the manifests' own source.
import { readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import type { ClusterDocument } from '../src/domain/cluster/document.ts';
import {
  emptyObject,
  INSTALLER_SOURCE_NAME,
  KINDS,
  type Kind,
  REVIEWED_NAMESPACES,
} from '../src/domain/cluster/refs.ts';
import { agentManifest } from '../src/domain/install/manifest.ts';
import { imageName, type ManifestOptions, manifestOptionsSchema } from '../src/domain/install/options.ts';
import { agentPermissions, type Permission } from '../src/domain/install/permissions.ts';
import { groupResource } from '../src/domain/kinds/grants.ts';
import { OBJECT_KINDS } from '../src/domain/kinds/objects/known/index.ts';
import { INSTALLER_BUNDLE_NAME } from '../src/domain/kinds/proxy/objects.ts';
import { toYaml } from '../src/domain/text/display.ts';
import { USUALLY_MANAGED } from './agent-manifest.ts';

const NAME = '[a-z0-9][a-z0-9.-]*';
const name = z.string().regex(new RegExp(`^${NAME}$`));
const namespacedName = z.string().regex(new RegExp(`^${NAME}/${NAME}$`));
const anyObject = z.record(z.string(), z.unknown());
/** Helm gives this to a chart that another includes. */
const global = anyObject.optional();

const WRITABLE = (['network', 'operatorNetwork', 'infrastructure', 'proxy', 'configMap', 'machineSet'] as const).map(
  (key): [string, Kind] => [key, KINDS[key]],
);
const isNamespaced = (kind: Kind): boolean => kind === KINDS.configMap || kind === KINDS.machineSet;

function agentObjects(options: ManifestOptions) {
  const objects = agentManifest({ cluster: '', hubUrl: '', token: '', document: {}, objects: [], options });
  return Object.fromEntries(objects.map((object) => [object.kind, object]));
}

/** Each spelling of a known kind in `grant`, in lower case, with its resource. The first kind to have one keeps it. */
function knownKindNames() {
  const names = OBJECT_KINDS.flatMap(({ kind, resource, group }) =>
    [kind.toLowerCase(), resource]
      .flatMap((each) => [each, groupResource(group, each)])
      .map((each) => [each, groupResource(group, resource)]),
  );
  return Object.fromEntries(names.toReversed());
}

function agentParts() {
  const grants = (mode: ClusterDocument['mode'], options: ManifestOptions = {}, kind?: Kind) =>
    agentPermissions({ mode }, { objects: kind ? [emptyObject({ kind, name: '?' })] : [] }, options);
  const always = grants('observe');
  const beyond = (known: Permission[], all: Permission[]) =>
    all.filter((one) => !known.some((other) => JSON.stringify(other) === JSON.stringify(one)));
  const forKind = (kind: Kind) =>
    Object.fromEntries(
      (['observe', 'enforce'] as const).map((mode) => [
        mode,
        beyond(grants(mode), grants(mode, {}, kind)).map(({ name, namespace, ...rest }) => rest),
      ]),
    );
  const forGrant = (kind: string) =>
    Object.fromEntries(
      (['observe', 'enforce'] as const).map((mode) => [mode, beyond(grants(mode), grants(mode, { grant: [kind] }))]),
    );
  const known = OBJECT_KINDS.map(({ group, resource }) => groupResource(group, resource));
  const inOtherNamespace = { objects: [emptyObject({ kind: KINDS.configMap, name: '?', namespace: '?' })] };
  const { ServiceAccount, ClusterOperator } = agentObjects({ clusterOperator: true });
  return {
    serviceAccount: ServiceAccount,
    clusterOperator: ClusterOperator,
    deployment: agentObjects({}).Deployment,
    hostNetworkDeployment: agentObjects({ hostNetwork: true }).Deployment,
    // The values that name another ConfigMap in place of the usual one.
    renamedBy: { [INSTALLER_SOURCE_NAME]: 'sourceConfigMap', [INSTALLER_BUNDLE_NAME]: 'trustedCA' },
    reviewedNamespaces: REVIEWED_NAMESPACES,
    knownKindNames: knownKindNames(),
    grants: {
      always,
      enforce: beyond(always, grants('enforce')),
      hostNetwork: beyond(always, grants('observe', { hostNetwork: true })),
      clusterOperator: beyond(always, grants('observe', { clusterOperator: true })),
      kinds: Object.fromEntries(WRITABLE.map(([key, kind]) => [key, forKind(kind)])),
      namespace: agentPermissions({ mode: 'enforce' }, inOtherNamespace, {})
        .filter(({ resource }) => resource === 'namespaces')
        .map(({ name, ...rest }) => rest),
      knownKinds: Object.fromEntries(known.map((kind) => [kind, forGrant(kind)])),
      // The template puts any other kind's resource and group in place of these.
      otherKind: forGrant('others.example.com'),
    },
  };
}

function agentValues() {
  const namesOf = (wanted: Kind) =>
    USUALLY_MANAGED.filter(({ kind }) => kind === wanted).map(({ namespace, name }) =>
      namespace ? `${namespace}/${name}` : name,
    );
  return { mode: 'observe', manages: Object.fromEntries(WRITABLE.map(([key, kind]) => [key, namesOf(kind)])) };
}

const { verifyKey, hubUrl } = manifestOptionsSchema.shape;
const agentSchema = manifestOptionsSchema.extend({
  global,
  cluster: name.describe("The cluster's name on the hub."),
  hubUrl: hubUrl.unwrap().describe('Where the cluster reaches the hub.'),
  image: imageName.describe('The image built from infra/Containerfile.'),
  verifyKey: verifyKey.unwrap().min(1).optional().describe('The public keys of which one must have signed a bundle.'),
  mode: z
    .enum(['observe', 'enforce'])
    .describe('With enforce, the agent may write the objects under manages and the kinds under grant.'),
  manages: z
    .strictObject(
      Object.fromEntries(WRITABLE.map(([key, kind]) => [key, z.array(isNamespaced(kind) ? namespacedName : name)])),
    )
    .describe("The objects of the cluster's bundle, as NAME or NAMESPACE/NAME."),
  trustedCA: name.optional().describe("The ConfigMap in openshift-config that the document's Proxy names."),
});

const setting = z.string().regex(/^[A-Z][A-Z0-9_]*$/);
const hubSchema = z.strictObject({
  global,
  image: imageName,
  replicas: z.int().min(0).optional(),
  secret: name.optional(),
  secretSettings: z.array(setting).optional(),
  settings: z.record(setting, z.union([z.string(), z.int(), z.boolean()])).optional(),
  route: z.strictObject({ host: name }).optional(),
  pod: anyObject.optional(),
  container: anyObject.optional(),
});

function hubParts() {
  const text = readFileSync(new URL('../infra/hub.yaml', import.meta.url), 'utf8');
  const objects = parseAllDocuments(text).map((document) => document.toJS());
  return Object.fromEntries(objects.filter(({ kind }) => kind !== 'Namespace').map((object) => [object.kind, object]));
}

const yaml = (value: unknown): string => `# Generated by \`npm run generate\`; do not edit.\n${toYaml(value)}`;
const schema = (values: z.ZodType): string =>
  `${JSON.stringify(z.toJSONSchema(values, { target: 'draft-7' }), null, 2)}\n`;

/** The charts' generated files, by their paths from the project's root. */
export function chartFiles(): Record<string, string> {
  return {
    'infra/charts/fleetconf-agent/parts.yaml': yaml(agentParts()),
    'infra/charts/fleetconf-agent/values.yaml': yaml(agentValues()),
    'infra/charts/fleetconf-agent/values.schema.json': schema(agentSchema),
    'infra/charts/fleetconf-hub/parts.yaml': yaml(hubParts()),
    'infra/charts/fleetconf-hub/values.schema.json': schema(hubSchema),
  };
}
