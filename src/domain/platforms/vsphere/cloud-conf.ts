// Stage 2 on vSphere. It reads a YAML or INI file, rebuilds parts of it from Infrastructure's spec, and writes YAML.

import { parseCidr } from '../../addresses/cidr.ts';
import {
  allOfType,
  decode,
  decodeGcfg,
  fitsInteger,
  type GoType,
  type SectionValues,
  struct,
  structOfStrings,
  withoutZeros,
} from '../../cloud-conf/decode.ts';
import type { CloudFile } from '../../cloud-conf/file.ts';
import type { ClusterDocument } from '../../cluster/document.ts';
import { foldCase } from '../../formats/syntax.ts';
import { writeYaml } from '../../formats/yaml.ts';
import {
  isObject,
  type JsonObject,
  listAt,
  MAX_LIST_ENTRIES,
  ownValue,
  sameJson,
  textAt,
  textsAt,
  valueAt,
} from '../../json/value.ts';
import { TextError } from '../../text/error.ts';
import { type RenderContext, SPEC, STATUS } from '../platform.ts';

/** The file in its YAML form, whichever dialect it was written in. */
interface VSphereConfig {
  global?: JsonObject;
  vcenter?: Record<string, JsonObject | null>;
  labels?: JsonObject;
  nodes?: JsonObject;
}

const VCENTER: Record<string, GoType> = {
  ...allOfType('string', 'user password server caFile thumbprint secretName secretNamespace'),
  ...allOfType('uint', 'port soapRoundtripCount'),
  insecureFlag: 'boolean',
  datacenters: { list: 'string' },
  ipFamily: { list: 'string' },
};
const GLOBAL: Record<string, GoType> = {
  ...VCENTER,
  ...allOfType('string', 'secretsDirectory apiBinding'),
  apiDisable: 'boolean',
};
const LABELS = allOfType('string', 'zone region');
// Go turns a YAML number into a string only in this section.
const NODES = allOfType(
  'text',
  `internalNetworkSubnetCidr externalNetworkSubnetCidr internalVmNetworkName externalVmNetworkName
  excludeInternalNetworkSubnetCidr excludeExternalNetworkSubnetCidr`,
);
const LOST_FROM_GLOBAL = ['ip-family', 'api-disable', 'api-binding'];

const YAML_FILE = struct({
  global: struct(GLOBAL),
  vcenter: { map: struct(VCENTER) },
  labels: struct(LABELS),
  nodes: struct(NODES),
});
const INI_SECTIONS = {
  Global: iniKeys(GLOBAL),
  VirtualCenter: { map: iniKeys(VCENTER) },
  Labels: iniKeys(LABELS),
  Nodes: iniKeys(NODES),
};
const INI_FILE = struct(INI_SECTIONS);

/** The INI form has further sections, which programs other than the cloud controller manager read. */
export const VSPHERE_FILES = [
  YAML_FILE,
  struct({
    ...INI_SECTIONS,
    Workspace: structOfStrings('server datacenter default-datastore folder resourcepool-path'),
    Disk: structOfStrings('scsicontrollertype'),
    Network: structOfStrings('public-network'),
  }),
];

/** Returns the INI form of some settings: hyphenated names, and strings in place of the port and the lists. */
function iniKeys(fields: Record<string, GoType>): GoType {
  const entries = Object.entries(fields).map(([name, shape]): [string, GoType] => [
    name.replace(/[A-Z]/g, (capital) => `-${capital.toLowerCase()}`),
    name === 'port' || typeof shape !== 'string' ? 'string' : shape,
  ]);
  return struct(Object.fromEntries(entries));
}

/** Stage 2 tries YAML and then INI. The first line that is not a comment shows which of them can succeed. */
function readVSphere(file: CloudFile): VSphereConfig | undefined {
  return file.attempt('cloud-syntax', 'stage 2', () => {
    if (!file.text) throw new TextError('it is empty; write at least the Secret reference under "global"');
    const firstLine = /^[ \t\ufeff]*([^#;\s])/m.exec(file.text)?.[1];
    const isIni = firstLine === undefined || firstLine === '[';
    return isIni ? fromIni(file) : decode(file, file.readYaml(), YAML_FILE);
  });
}

function fromIni(file: CloudFile): VSphereConfig {
  // The installer writes [Workspace] itself, for readers other than the cloud controller manager.
  const config = decodeGcfg(file, INI_FILE, (at, name) => foldCase(name) === 'workspace' || file.warnUnknown(at, name));
  const global = config.get('Global')?.get('');
  for (const name of LOST_FROM_GLOBAL) {
    if (!global?.values[name]) continue;
    const message = `stage 2 loses "${name}" when it converts INI. Write the file as YAML.`;
    file.warn('cloud-dropped', global.offsets[name], message);
    delete global.values[name];
  }
  const vcenters = [...(config.get('VirtualCenter') ?? [])].map(([host, settings]) => [
    host,
    { ...converted(file, settings), server: settings.values.server || host },
  ]);
  return {
    global: converted(file, global),
    vcenter: Object.fromEntries(vcenters),
    labels: converted(file, config.get('Labels')?.get('')),
    nodes: converted(file, config.get('Nodes')?.get('')),
  };
}

function converted(file: CloudFile, settings: SectionValues | undefined): JsonObject {
  const result: JsonObject = {};
  for (const [name, value] of Object.entries(settings?.values ?? {})) {
    if (value === '') continue;
    const text = String(value);
    if (name === 'port') result.port = readPort(file, text, settings?.offsets.port);
    else if (name === 'ip-family') result.ipFamily = [text];
    else if (name === 'datacenters')
      result.datacenters = text
        .split(',')
        .filter(Boolean)
        .map((item) => item.trim());
    else result[name.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase())] = value;
  }
  return result;
}

function readPort(file: CloudFile, text: string, at: number | undefined): number {
  if (/^(?:\+?\d+|-0+)$/.test(text) && fitsInteger(text, 'int')) return Number(text);
  file.refuse('cloud-value-type', at, 'stage 2 needs "port" to be a whole number, 0 or more. Correct its value.');
  return 0;
}

export const VSPHERE_SPEC = [...SPEC, 'vsphere'];
export const DOMAINS = [...VSPHERE_SPEC, 'failureDomains'];

const ZONAL_LABELS = { zone: 'openshift-zone', region: 'openshift-region' };
export const DEFAULT_PORT = 443;
/** OVN-Kubernetes puts this address on every node. */
const OVN_HOST_ADDRESS = 'fd69::2/128';

export function ccmConfig(file: CloudFile, { document }: RenderContext): string | undefined {
  const written = readVSphere(file);
  if (!written) return undefined;
  const config = isObject(valueAt(document, VSPHERE_SPEC)) ? withSpec(file, written, document) : written;
  const vcenters = Object.entries(config.vcenter ?? {});
  const lists = [config.global, ...vcenters.map(([, vcenter]) => vcenter)].flatMap((part) => [
    listAt(part, 'datacenters') ?? [],
    listAt(part, 'ipFamily') ?? [],
  ]);
  if (vcenters.length + lists.flat().length > MAX_LIST_ENTRIES) {
    file.refuse('cloud-size', undefined, `there are over ${MAX_LIST_ENTRIES} vCenters and datacenters. List fewer.`);
    return undefined;
  }
  const optional = withoutZeros({
    vcenter: Object.fromEntries(vcenters.map(([host, vcenter]) => [host, vcenter && withoutZeros(vcenter)])),
    labels: withoutZeros(config.labels ?? {}),
    nodes: withoutZeros(config.nodes ?? {}),
  });
  return writeYaml({ global: withoutZeros(config.global ?? {}), ...optional });
}

function withSpec(file: CloudFile, written: VSphereConfig, document: ClusterDocument): VSphereConfig {
  const families = textsAt(document, 'network', 'spec', 'serviceNetwork').map(
    (cidr) => `ipv${parseCidr(cidr)?.family ?? 4}`,
  );
  const hasIpv6 = families.includes('ipv6');
  const config = {
    global: { ...written.global, ...(hasIpv6 && { ipFamily: families }) },
    vcenter: vcentersOf(document),
    labels: (listAt(document, ...DOMAINS) ?? []).length > 1 ? ZONAL_LABELS : written.labels,
    nodes: nodesOf(document, hasIpv6),
  };
  warnOfLosses(file, 'global', written.global, config.global, 'the service networks');
  warnOfLosses(file, 'labels', written.labels, config.labels, 'the failure domains');
  warnOfLosses(file, 'nodes', written.nodes, config.nodes, 'nodeNetworking');
  for (const [host, vcenter] of Object.entries(written.vcenter ?? {})) {
    const replacement = ownValue(config.vcenter, host);
    if (!replacement) {
      const advice = "Add it to Infrastructure's vcenters.";
      file.warn('cloud-dropped', undefined, () => `stage 2 drops the vCenter ${file.quote(host)}. ${advice}`);
      continue;
    }
    // The cloud controller manager falls back on "global" for what a vCenter lacks.
    const inForce = { port: DEFAULT_PORT, ...withoutZeros(config.global), ...withoutZeros(replacement) };
    warnOfLosses(file, host, vcenter ?? undefined, inForce, 'vcenters');
  }
  return config;
}

function warnOfLosses(
  file: CloudFile,
  part: string,
  written: JsonObject = {},
  kept: JsonObject = {},
  origin = '',
): void {
  // The datacenters are a set, so adding one loses nothing.
  const isKept = (key: string): boolean =>
    key === 'datacenters'
      ? textsAt(written, key).every((each) => textsAt(kept, key).includes(each))
      : sameJson(written[key], kept[key]);
  const lost = Object.keys(withoutZeros(written)).filter((key) => !isKept(key));
  if (lost.length === 0) return;
  const outcome = `and so loses the file's ${lost.join(', ')}. Remove them, or set them where they are kept.`;
  file.warn('cloud-dropped', undefined, () => `stage 2 rebuilds ${file.quote(part)} from ${origin}, ${outcome}`);
}

function vcentersOf(document: ClusterDocument): Record<string, JsonObject> {
  const vcenters = new Map(
    (listAt(document, ...VSPHERE_SPEC, 'vcenters') ?? []).map((vcenter) => {
      const port = valueAt(vcenter, ['port']);
      const datacenters = new Set(textsAt(vcenter, 'datacenters'));
      return [textAt(vcenter, 'server') ?? '', { port: typeof port === 'number' ? port : 0, datacenters }];
    }),
  );
  for (const domain of listAt(document, ...DOMAINS) ?? []) {
    vcenters.get(textAt(domain, 'server') ?? '')?.datacenters.add(textAt(domain, 'topology', 'datacenter') ?? '');
  }
  return Object.fromEntries(
    [...vcenters].map(([server, { port, datacenters }]) => [server, { server, port, datacenters: [...datacenters] }]),
  );
}

/** Builds the section `nodes`. With IPv6 it excludes the virtual addresses, so that no node reports one as its own. */
function nodesOf(document: ClusterDocument, hasIpv6: boolean): JsonObject {
  const virtual = ['apiServerInternalIPs', 'ingressIPs']
    .flatMap((list) => textsAt(document, ...STATUS, 'vsphere', list))
    .map((address) => `${address}/${address.includes(':') ? 128 : 32}`);
  const excluded = hasIpv6 ? [...virtual, OVN_HOST_ADDRESS] : [];
  const nodes: JsonObject = {};
  for (const [side, capitalised] of Object.entries({ external: 'External', internal: 'Internal' })) {
    const wanted = valueAt(document, [...VSPHERE_SPEC, 'nodeNetworking', side]);
    nodes[`${side}VmNetworkName`] = textAt(wanted, 'network');
    nodes[`${side}NetworkSubnetCidr`] = textsAt(wanted, 'networkSubnetCidr').join(',');
    nodes[`exclude${capitalised}NetworkSubnetCidr`] = [
      ...textsAt(wanted, 'excludeNetworkSubnetCidr'),
      ...excluded,
    ].join(',');
  }
  return nodes;
}
