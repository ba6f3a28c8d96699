import { z } from 'zod';
import { struct, structOfStrings } from '../cloud-conf/decode.ts';
import type { CloudFile } from '../cloud-conf/file.ts';
import { textUpTo } from '../cluster/formats.ts';
import { quote } from '../findings/wording.ts';
import { readJson } from '../formats/json.ts';
import { describeKind, entryNamed, plainValue, type Tree } from '../formats/syntax.ts';
import { formatPath, type JsonObject, listAt, objectsAt, sortedKeys, valueAt } from '../json/value.ts';
import {
  atMost,
  constrained,
  distinct,
  nonEmptyUpTo,
  optional,
  presentOnlyFor,
  required,
  text,
  unless,
  when,
} from '../schema/define.ts';
import { installedAddresses, onPremisesStatus } from './on-premises.ts';
import {
  CCM,
  frozenStatus,
  type Installed,
  type InstallSection,
  type Platform,
  type RenderContext,
  SPEC,
} from './platform.ts';

const endpoint = z.strictObject({
  address: required(textUpTo(256), 'Its host name or IP address.'),
  port: required(z.int().min(1).max(65535), 'Its port.'),
});

const prismElement = z.strictObject({
  name: required(textUpTo(256), "The Prism Element's name."),
  endpoint: required(endpoint, 'Where to reach it.'),
});

const identifier = constrained(
  z.strictObject({
    type: required(z.enum(['UUID', 'Name']), 'Which of the other two fields is given.'),
    uuid: optional(text, "The resource's UUID."),
    name: optional(text, "The resource's name."),
  }),
  presentOnlyFor('uuid', 'type', 'UUID'),
  presentOnlyFor('name', 'type', 'Name'),
);

const failureDomain = z.strictObject({
  // Upstream's pattern is not anchored, so that one such character anywhere satisfies it.
  name: required(
    nonEmptyUpTo(64).regex(/[a-z0-9]/, 'a name with a lower-case letter or a digit in it'),
    'The name that machines refer to.',
  ),
  cluster: required(identifier, 'The Prism Element that runs its machines.'),
  subnets: required(z.array(identifier).min(1), 'The subnets that its machines join.', {
    key: { field: 'type', without: 'unkeyedNutanixSubnets' },
    constraints: [
      unless('NutanixMultiSubnets', atMost(1)),
      when('NutanixMultiSubnets', atMost(32)),
      when('NutanixMultiSubnets', distinct()),
    ],
  }),
});

const nutanixSpec = z.strictObject({
  prismCentral: required(endpoint, 'Where to reach Prism Central.'),
  prismElements: required(z.array(prismElement), 'The Prism Elements that run the cluster.', {
    key: { field: 'name' },
  }),
  failureDomains: optional(z.array(failureDomain), 'The places that machines can be spread over.', {
    key: { field: 'name' },
    constraints: [when('NutanixMultiSubnets', atMost(32))],
  }),
});

const FILE = struct({
  prismCentral: struct({
    address: 'string',
    credentialRef: structOfStrings('kind name namespace'),
    additionalTrustBundle: structOfStrings('kind name namespace data'),
  }),
  topologyDiscovery: struct({ type: 'string', topologyCategories: structOfStrings('regionCategory zoneCategory') }),
});

const PRISM_CENTRAL = { address: 'string', port: 'number' } as const;

function ccmConfig(file: CloudFile, { document }: RenderContext): string {
  const tree = file.given ? file.attempt('hazard-ccm-unreadable', CCM, () => readJson(file.text)) : undefined;
  const prismCentral = entryNamed(tree, 'prismCentral')?.value;
  checkKind(file, 'the file', tree, 'map');
  checkKind(file, '"prismCentral"', prismCentral, 'map');
  for (const [field, kind] of Object.entries(PRISM_CENTRAL)) {
    const name = `prismCentral.${field}`;
    const written = entryNamed(prismCentral, field)?.value;
    checkKind(file, `"${name}"`, written, kind);
    const stated = valueAt(document, [...SPEC, 'nutanix', 'prismCentral', field]);
    file.compare(written?.at, name, written && plainValue(written), stated);
  }
  return file.text;
}

function checkKind(file: CloudFile, subject: string, tree: Tree | undefined, kind: Tree['kind']): void {
  if (!tree || tree.kind === kind || tree.kind === 'null') return;
  const wanted = kind === 'map' ? 'a JSON object' : `a ${kind}`;
  const message = `${CCM} needs ${subject} to be ${wanted}, not ${describeKind(tree)}. Write one.`;
  file.refuse('hazard-ccm-unreadable', tree.at, message, `${subject} ${tree.kind}`);
}

function checkDomains({ document, report }: RenderContext): void {
  const path = [...SPEC, 'nutanix', 'failureDomains'];
  const places = new Map<string, unknown>();
  for (const [index, { name, cluster, subnets }] of objectsAt(document, ...path).entries()) {
    const place = JSON.stringify(sortedKeys([cluster, subnets]));
    const message = `The failure domains ${quote(places.get(place))} and ${quote(name)} have the same Prism Element and subnets, so they fail together. Give each its own.`;
    if (places.has(place)) report.warn('failure-domain-topology', formatPath([...path, index]), message);
    else places.set(place, name);
  }
}

export const nutanix: Platform = {
  title: 'Nutanix',
  spec: nutanixSpec,
  status: onPremisesStatus({}, { addressesAreSets: true }),
  changeRules: frozenStatus('nutanix', 'loadBalancer.type'),
  cloudProvider: {
    checkInfrastructure: checkDomains,
    ccmConfig,
    files: [FILE],
    ccmNeedsFile: true,
    dialect: /"prismCentral"\s*:\s*\{[^{}]*"(?:address|credentialRef)"/,
    recognise: (conf) => ('prismCentral' in conf ? {} : undefined),
  },
  fromInstallConfig,
};

function fromInstallConfig(platform: InstallSection): Installed {
  const endpointOf = (owner: InstallSection): JsonObject => owner.at('endpoint').pick('address', 'port');
  const byUuid = (uuid: unknown): JsonObject => ({ type: 'UUID', uuid });
  const spec = {
    prismCentral: endpointOf(platform.at('prismCentral')),
    // The installer asks Prism for a missing name. The UUID will do here, since the agent never writes this list.
    prismElements: platform.each('prismElements', (element) => ({
      name: element.take('name') ?? element.take('uuid'),
      endpoint: endpointOf(element),
    })),
    failureDomains: platform.each('failureDomains', (domain) => ({
      name: domain.take('name'),
      cluster: byUuid(domain.at('prismElement').take('uuid')),
      subnets: (listAt(domain.take('subnetUUIDs')) ?? []).map(byUuid),
    })),
  };
  return { spec, ...installedAddresses(platform) };
}
