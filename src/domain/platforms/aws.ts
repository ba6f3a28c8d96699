// AWS. Stage 1 appends Infrastructure's service endpoints to the INI file, and stage 2 writes the file anew with its
// defaults.

import { z } from 'zod';
import { allOfType, decodeGcfg, type GoType, type SectionValues, struct } from '../cloud-conf/decode.ts';
import type { CloudFile } from '../cloud-conf/file.ts';
import { sourceOf } from '../cloud-conf/source.ts';
import type { ClusterDocument } from '../cluster/document.ts';
import { quote } from '../findings/wording.ts';
import { isMangled, type WrittenSection, writeIni } from '../formats/ini.ts';
import { checkSize, compareBytes } from '../formats/syntax.ts';
import { formatPath, listAt, present, sameJson, textAt, valueAt } from '../json/value.ts';
import { hasFeature } from '../releases/releases.ts';
import {
  constrained,
  httpsUrl,
  inForm,
  keyAndValue,
  nonEmptyUpTo,
  optional,
  text,
  unless,
  when,
} from '../schema/define.ts';
import {
  CCM,
  type CloudProvider,
  frozenStatus,
  METADATA_ADDRESS,
  type Platform,
  type RenderContext,
  SPEC,
  type SpecImpact,
  STATUS,
} from './platform.ts';
import { cloudLoadBalancerConfig, ipFamily } from './public-cloud.ts';
import { platformOf } from './traits.ts';

interface Endpoint {
  name: string;
  url: string;
}

const SPEC_ENDPOINTS = [...SPEC, 'aws', 'serviceEndpoints'];
const REGION = [...STATUS, 'aws', 'region'];

// This is a pattern, because the URL class repairs what Go's parser refuses, such as backslashes and spaces.
const PLAIN_HTTPS =
  /^https:\/\/(?:[\w.~!$&'()*+,;=:%-]*@)?(?:\[[\da-f:.]+\]|[^\s/?#@:[\\^`{|}%\p{Cc}]+)(?::\d*)?\/?(?:#.*)?$/iu;

function endpointOf(entry: unknown): Endpoint {
  return { name: textAt(entry, 'name') ?? '', url: textAt(entry, 'url') ?? '' };
}

/** Returns the endpoints that the status will have: the spec's, which the operator sorts, or else its present ones. */
function awsEndpoints(document: ClusterDocument): Endpoint[] {
  const wanted = listAt(document, ...SPEC_ENDPOINTS);
  if (wanted?.length) return wanted.map(endpointOf).sort((a, b) => compareBytes(a.name, b.name));
  return (listAt(document, ...STATUS, 'aws', 'serviceEndpoints') ?? []).map(endpointOf);
}

/** Whether the spec has an empty list, which the operator will copy over the endpoints in the status. */
function clearsEndpoints(document: ClusterDocument): boolean {
  return listAt(document, ...SPEC_ENDPOINTS)?.length === 0 && awsEndpoints(document).length > 0;
}

function checkEndpoints({ document, report }: RenderContext): void {
  if (clearsEndpoints(document)) {
    const message =
      "The operator will empty the status's endpoints to match this list, but cloud.conf is rendered with them. Remove them from the status too, or list them here.";
    report.warn('aws-endpoint', formatPath(SPEC_ENDPOINTS), message);
  }
  const seen = new Set<string>();
  for (const [index, { name, url }] of (listAt(document, ...SPEC_ENDPOINTS) ?? []).map(endpointOf).entries()) {
    const path = formatPath([...SPEC_ENDPOINTS, index]);
    if (seen.has(name)) report.refuse('aws-endpoint', `${path}.name`, `${quote(name)} is listed twice. Keep one.`);
    seen.add(name);
    if (!PLAIN_HTTPS.test(url)) {
      const message = `The URL of ${quote(name)} must be https://host[:port], with no path or query. Correct it.`;
      report.refuse('aws-endpoint', `${path}.url`, message);
    }
  }
  if (awsEndpoints(document).length > 0 && !textAt(document, ...REGION)) {
    const message = "Stage 1 needs the region to write service endpoints. Set the cluster's.";
    report.refuse('aws-region', formatPath(REGION), message);
  }
}

function endpointsImpact(before: ClusterDocument, after: ClusterDocument): SpecImpact[] {
  // When the list leaves the spec, the operator empties the status too, although the document's status still has it.
  const drops =
    Boolean(listAt(before, ...SPEC_ENDPOINTS)?.length) &&
    !listAt(after, ...SPEC_ENDPOINTS) &&
    awsEndpoints(after).length > 0;
  const startsClearing = drops || (clearsEndpoints(after) && !clearsEndpoints(before));
  const edited =
    platformOf(after.infrastructure) === 'AWS' &&
    !sameJson(valueAt(before, SPEC_ENDPOINTS), valueAt(after, SPEC_ENDPOINTS));
  // Where the source is managed, the rendered files show every other change.
  const reboots = sourceOf(after).managed
    ? startsClearing
    : edited && (startsClearing || !sameJson(awsEndpoints(before), awsEndpoints(after)));
  const message = 'Service endpoints are part of cloud.conf, so';
  return reboots ? [{ effect: 'nodes-reboot', path: SPEC_ENDPOINTS, message }] : [];
}

const PROBE_MODE = 'ClusterServiceLoadBalancerHealthProbeMode';
const PROBE_PORT = 'ClusterServiceSharedLoadBalancerHealthProbePort';

const SHARED_KEYS: Record<string, GoType> = {
  ...allOfType('string', 'Zone VPC SubnetID RouteTableID RoleARN KubernetesClusterTag KubernetesClusterID'),
  DisableSecurityGroupIngress: 'boolean',
  ElbSecurityGroup: 'string',
  NodeIPFamilies: { list: 'string' },
};
const GLOBAL_KEYS: Record<string, GoType> = {
  ...SHARED_KEYS,
  ...allOfType('string', `Region SourceARN ${PROBE_MODE}`),
  [PROBE_PORT]: 'int32',
  ...allOfType(
    'string',
    'ClusterServiceSharedLoadBalancerHealthProbePath SupportedTopologyInstanceTypePattern NLBSecurityGroupMode',
  ),
};
const OVERRIDE_KEYS = allOfType('string', 'Service Region URL SigningRegion SigningMethod SigningName');

const ServiceOverride = { map: struct(OVERRIDE_KEYS) };
const STAGE_1 = struct({ Global: struct({ ...SHARED_KEYS, DisableStrictZoneCheck: 'boolean' }), ServiceOverride });
const STAGE_2 = struct({ Global: struct(GLOBAL_KEYS), ServiceOverride });

const cloudProvider: CloudProvider = {
  dialect:
    /^[ \t]*(?:\[ServiceOverride\b|(?:KubernetesCluster(?:ID|Tag)|NLBSecurityGroupMode|NodeIPFamilies)[ \t]*=)/im,
  files: [STAGE_2],
  checkInfrastructure: checkEndpoints,
  nodeConfig,
  ccmConfig,
  typeMismatchRule: 'aws-platform-type',
};

function nodeConfig(file: CloudFile, { document }: RenderContext): CloudFile | undefined {
  const endpoints = awsEndpoints(document);
  if (endpoints.length === 0) return file;
  const outcome = 'and fails on it while Infrastructure has service endpoints. Remove it.';
  const refuseUnknown = (at: number, name: string): void =>
    file.refuse('aws-unknown-name', at, () => `stage 1 does not know ${file.quote(name)}, ${outcome}`);
  const config = file.attempt('cloud-syntax', 'stage 1', () => decodeGcfg(file, STAGE_1, refuseUnknown));
  if (!config) return undefined;
  for (const { at } of config.get('ServiceOverride')?.values() ?? []) {
    file.refuse('aws-override-conflict', at, 'Infrastructure has service endpoints too. Move this override there.');
  }
  const region = textAt(document, ...REGION) ?? '';
  checkSize(region.length * endpoints.length);
  return file.rewritten(file.text + endpoints.map((each, index) => serviceOverride(each, index, region)).join(''));
}

function serviceOverride({ name, url }: Endpoint, index: number, region: string): string {
  return `\n[ServiceOverride "${index}"]\n\tService = ${name}\n\tRegion = ${region}\n\tURL = ${url}\n\tSigningRegion = ${region}\n`;
}

function ccmConfig(file: CloudFile, { document, target }: RenderContext): string | undefined {
  const config = file.attempt('cloud-syntax', 'stage 2', () =>
    decodeGcfg(file, STAGE_2, (at, name) => file.warnUnknown(at, name)),
  );
  if (!config) return undefined;
  const global = config.get('Global')?.get('') ?? { at: 0, values: {}, offsets: {} };
  const { values, offsets } = global;
  values.DisableSecurityGroupIngress ??= false;
  values[PROBE_PORT] ??= 0;
  values[PROBE_MODE] ||= 'Shared';
  if (hasFeature(target, 'AWSServiceLBNetworkSecurityGroup')) {
    if (values.NLBSecurityGroupMode && values.NLBSecurityGroupMode !== 'Managed') {
      file.warnForced(offsets.NLBSecurityGroupMode, 'NLBSecurityGroupMode', 'Managed');
    }
    values.NLBSecurityGroupMode = 'Managed';
  }
  file.compare(offsets.Region, 'Region', values.Region, textAt(document, ...REGION));
  const overrides = [...(config.get('ServiceOverride') ?? [])]
    .map(([id, settings]) => writtenSection(file, `ServiceOverride ${JSON.stringify(id)}`, settings, OVERRIDE_KEYS))
    .sort((a, b) => compareBytes(a.name, b.name));
  return writeIni([writtenSection(file, 'Global', global, GLOBAL_KEYS), ...overrides]);
}

function writtenSection(
  file: CloudFile,
  name: string,
  { values, offsets }: SectionValues,
  known: object,
): WrittenSection {
  const keys = Object.keys(known)
    .filter((key) => key in values)
    .flatMap((key) => {
      const value = values[key];
      return (Array.isArray(value) ? value : [value]).map((item) => ({ name: key, value: String(item) }));
    })
    .filter(({ value }) => value !== '');
  for (const key of keys.filter(({ value }) => isMangled(value))) {
    const message = `stage 2 writes "${key.name}" back without its quotes and escapes, so ${CCM} misreads it.`;
    file.warn('cloud-mangled', offsets[key.name], `${message} Avoid ; # " \` \\ and line breaks in it.`);
  }
  return { name, keys };
}

const endpoint = z.strictObject({
  name: optional(text.regex(/^[a-z0-9-]+$/, 'lower-case letters, digits and "-"'), 'The service, such as ec2.'),
  url: optional(httpsUrl, 'Where to reach it.'),
});

const serviceEndpoints = optional(z.array(endpoint), "Endpoints that replace AWS's own.");

// Upstream's pattern has "+-@", which is a character range, so it allows more signs than it lists.
const TAG_FORM = 'letters, digits and the signs _ + , - . / : ; < = > ? @';
const spaceless = inForm('bound', (value) => /^[\w+-@]+$/.test(value), TAG_FORM);
const spaced = inForm('invariant', (value) => /^[\w +-@]+$/.test(value), `spaces, ${TAG_FORM}`);
const tagText = (most: number): z.ZodType =>
  constrained(nonEmptyUpTo(most), unless('spacesInAwsTags', spaceless), when('spacesInAwsTags', spaced));
const tag = keyAndValue('tag', tagText(128), tagText(256));

const EDGE_MTU = 1200;

const awsStatus = z.strictObject({
  region: optional(text, 'The region.'),
  serviceEndpoints,
  resourceTags: optional(z.array(tag).max(25), "Tags for the cluster's resources."),
  cloudLoadBalancerConfig: cloudLoadBalancerConfig('AWSClusterHostedDNSInstall'),
  ipFamily: ipFamily('AWSDualStackInstall'),
});

const internalDomain = (region: unknown): string =>
  region === 'us-east-1' ? '.ec2.internal' : `.${region}.compute.internal`;

export const aws: Platform = {
  title: 'AWS',
  spec: z.strictObject({ serviceEndpoints }),
  status: awsStatus,
  specImpact: endpointsImpact,
  noProxy: ({ region }) => [METADATA_ADDRESS, ...(region ? [internalDomain(region)] : [])],
  changeRules: frozenStatus('aws', 'ipFamily', 'cloudLoadBalancerConfig.dnsType'),
  cloudProvider,
  fromInstallConfig: (platform) => ({
    spec: present({ serviceEndpoints: platform.each('serviceEndpoints', (entry) => entry.pick('name', 'url')) }),
    status: platform.pick('region'),
    ovnKubernetesConfig: (networking, hasEdgePool) => ({
      mtu: networking.take('clusterNetworkMTU') || (hasEdgePool ? EDGE_MTU : undefined),
    }),
  }),
};
