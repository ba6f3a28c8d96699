// OpenStack. Stage 2 rewrites the file with ini.v1, and the cloud controller manager reads the result with gcfg. The
// two INI dialects differ, so a file can be garbled on the way.

import { struct, structOfStrings } from '../cloud-conf/decode.ts';
import type { CloudFile } from '../cloud-conf/file.ts';
import { secretName } from '../cloud-conf/secrets.ts';
import { readGcfg } from '../formats/gcfg.ts';
import { DEFAULT_SECTION, type IniKey, type IniSection, readIni, writeIni } from '../formats/ini.ts';
import { foldCase, tryParse } from '../formats/syntax.ts';
import { optional, text } from '../schema/define.ts';
import { TextError } from '../text/error.ts';
import { machineNetworks, nodeDNSIP, onPremises, onPremisesSpec, onPremisesStatus } from './on-premises.ts';
import { CCM, METADATA_ADDRESS, type Platform, type RenderContext } from './platform.ts';

type Sections = Map<string, IniSection>;
type Located = Omit<IniSection, 'keys'> & { name: string; keys: (IniKey & { name: string })[] };

const REQUIRED = { 'secret-name': 'openstack-credentials', 'secret-namespace': 'kube-system', 'kubeconfig-path': '' };
const FORCED = { 'use-clouds': 'true', 'clouds-file': '/etc/openstack/secret/clouds.yaml', cloud: 'openstack' };
const LOAD_BALANCER_DEFAULTS = { 'max-shared-lb': '1', 'manage-security-groups': 'true' };
const DIALECT =
  /^[ \t]*(?:(?:auth-url|use-clouds|use-octavia|lb-provider|lb-method|floating-network-id)[ \t]*=|secret-name[ \t=]+.?openstack-)/im;
const CA_KEY = 'ca-bundle.pem';
const CA_FILE = `/etc/kubernetes/static-pod-resources/configmaps/cloud-config/${CA_KEY}`;
/** The other folders that the controller's pods mount: the system's trust store and the Secret with the credentials. */
const MOUNTED = /^\/etc\/(?:pki\/(?:ca-trust\/extracted|tls)|ssl|openstack\/secret)\//;
const REWRITTEN_SECTIONS = ['Global', 'LoadBalancer', 'BlockStorage'];

const NETWORKS =
  'network-id subnet-id member-subnet-id floating-network-id floating-subnet-id floating-subnet floating-subnet-tags';
const FILE = struct({
  Global: structOfStrings(`auth-url region os-endpoint-type ca-file cert-file key-file clouds-file cloud secret-name
    secret-namespace kubeconfig-path tenant-id tenant-name domain-id domain-name tenant-domain-id tenant-domain-name
    user-domain-id user-domain-name`),
  LoadBalancer: structOfStrings(`${NETWORKS} lb-version lb-method lb-provider monitor-delay monitor-timeout flavor-id
    availability-zone ingress-hostname-suffix container-store default-tls-container-ref node-selector`),
  LoadBalancerClass: { map: structOfStrings(NETWORKS) },
  Networking: structOfStrings('public-network-name internal-network-name address-sort-order'),
  Metadata: structOfStrings('search-order request-timeout'),
  Route: structOfStrings('router-id'),
  BlockStorage: structOfStrings('bs-version'),
});

function ccmConfig(file: CloudFile, context: RenderContext): string | undefined {
  const sections = file.attempt('cloud-syntax', 'stage 2', () => readIni(file.text));
  if (!sections) return undefined;
  warnOfQuirks(file, sections);
  checkMethod(file, sections);
  checkCaFile(file, sections, context);
  rewriteGlobal(file, sections);
  const blockStorage = sections.get('BlockStorage');
  if (blockStorage?.keys.size) {
    file.warn('cloud-dropped', blockStorage.at, `stage 2 drops [BlockStorage], so ${CCM} never sees it.`);
  }
  sections.delete('BlockStorage');
  rewriteLoadBalancer(file, sectionNamed(sections, 'LoadBalancer'));
  const written = [...sections].map(([name, { comment, at, keys }]) => ({
    name,
    comment,
    at,
    // ini.v1 would move what follows a "#" in a password to a comment line, where it would not be redacted.
    keys: [...keys].map(([key, read]) => ({ ...read, name: key, comment: secretName(key) ? '' : read.comment })),
  }));
  const result = writeIni(written);
  const fault = gcfgFault(result);
  if (fault) {
    const message = `${CCM} cannot read what stage 2 writes: ${fault}.`;
    file.refuse('hazard-ccm-unreadable', unreadableAt(written), message, fault);
  }
  return result;
}

/** Finds a key as the controller does: it ignores the case of names, and takes the last value. */
function keyIn(sections: Sections, section: string, wanted: string): IniKey | undefined {
  const keys = [...sections].flatMap(([name, { keys }]) => (foldCase(name.trim()) === section ? [...keys] : []));
  return keys.findLast(([name]) => foldCase(name) === wanted)?.[1];
}

/** This only warns, since a MachineConfig can put a file anywhere on the nodes. */
function checkCaFile(file: CloudFile, sections: Sections, { source }: RenderContext): void {
  const key = keyIn(sections, 'global', 'ca-file');
  if (!key?.value || MOUNTED.test(key.value)) return;
  const hasBundle = source.data.has(CA_KEY);
  if (key.value === CA_FILE && hasBundle) return;
  const wayOut = [
    key.value !== CA_FILE && `write "ca-file = ${CA_FILE}"`,
    !hasBundle && `add ${CA_KEY} to cloudConfig.data`,
  ];
  const message = `${CCM} finds no file at ${file.quote(key.value)}, and so cannot reach OpenStack. For the CA that OpenShift delivers, ${wayOut.filter(Boolean).join(', and ')}.`;
  file.warn('openstack-ca-file', key.at, message);
}

/** Octavia's OVN provider has only one method, and the controller's default is another: ROUND_ROBIN. */
function checkMethod(file: CloudFile, sections: Sections): void {
  const [provider, method, enabled] = ['lb-provider', 'lb-method', 'enabled'].map((name) =>
    keyIn(sections, 'loadbalancer', name),
  );
  if (provider?.value !== 'ovn' || method?.value === 'SOURCE_IP_PORT') return;
  if (/^(?:false|no|off|0)$/i.test(enabled?.value ?? '')) return;
  const message = 'Octavia\'s "ovn" provider makes no load balancer without "lb-method = SOURCE_IP_PORT". Set that.';
  file.refuse('hazard-octavia-method', (method ?? provider).at, message);
}

function sectionNamed(sections: Sections, name: string): IniSection {
  const section = sections.get(name) ?? { comment: '', at: 0, keys: new Map() };
  sections.set(name, section);
  return section;
}

function setting(value: string, comment = ''): IniKey {
  return { value, comment, at: 0, cut: false, repeated: false };
}

function rewriteGlobal(file: CloudFile, sections: Sections): void {
  const written = sections.get('Global');
  const { keys, at } = sectionNamed(sections, 'Global');
  for (const [name, value] of written ? Object.entries(REQUIRED) : []) {
    const key = keys.get(name);
    if ((key?.value ?? '') !== value) {
      const wayOut = value ? `has "${name} = ${value}". Set that` : `leaves "${name}" out. Remove it`;
      file.refuse('openstack-global', key?.at ?? at, `stage 2 fails unless [Global] ${wayOut}.`);
    }
    keys.delete(name);
  }
  for (const [name, value] of Object.entries(FORCED)) {
    const key = keys.get(name);
    if (key && key.value !== value) file.warnForced(key.at, name, value);
    keys.set(name, setting(value, key?.comment));
  }
}

function rewriteLoadBalancer(file: CloudFile, { keys }: IniSection): void {
  const octavia = keys.get('use-octavia');
  if (octavia)
    file.warn('cloud-dropped', octavia.at, 'stage 2 drops "use-octavia": Octavia is always used. Remove it.');
  keys.delete('use-octavia');
  for (const [name, value] of Object.entries(LOAD_BALANCER_DEFAULTS))
    if (!keys.has(name)) keys.set(name, setting(value));
}

/** Warns where ini.v1 reads the file differently from gcfg, for which it was written. */
function warnOfQuirks(file: CloudFile, sections: Sections): void {
  for (const [name, { at, keys }] of sections) {
    const meant = REWRITTEN_SECTIONS.find((known) => known !== name && foldCase(known) === foldCase(name.trim()));
    if (meant) {
      const message = `stage 2 does not take this header for [${meant}], but ${CCM} does. Write [${meant}].`;
      file.warn('cloud-mangled', at, message);
    }
    for (const [key, written] of keys) {
      if (written.repeated) file.warnRepeated(written.at, key);
      if (!written.cut && !/[#;`\n]/.test(written.value)) continue;
      const cause = 'stage 2 cannot carry ; # ` or a line break in a value, even in quotes, and garbles';
      file.warn('cloud-mangled', written.at, () => `${cause} ${file.quote(key)}. Use a value without them.`);
    }
  }
}

function gcfgFault(text: string): string | undefined {
  const result = tryParse(() => readGcfg(text));
  return result instanceof TextError ? result.reason : undefined;
}

/** Writes each header and key alone, to find the user's line that gcfg stops at. */
function unreadableAt(sections: Located[]): number | undefined {
  const parts = sections.flatMap((section) => [
    { ...section, keys: [] },
    ...section.keys.map((key) => ({
      name: section.name === DEFAULT_SECTION ? section.name : 'a',
      at: key.at,
      keys: [key],
    })),
  ]);
  return parts.find((part) => gcfgFault(writeIni([part])))?.at;
}

export const openStack: Platform = {
  ...onPremises('openstack'),
  title: 'OpenStack',
  spec: onPremisesSpec(),
  status: onPremisesStatus({
    cloudName: optional(text, "The cloud's name in clouds.yaml."),
    machineNetworks,
    nodeDNSIP,
  }),
  noProxy: () => [METADATA_ADDRESS],
  cloudProvider: { dialect: DIALECT, files: [FILE], ccmConfig, nodesNeedFile: true },
};
