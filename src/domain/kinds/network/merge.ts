// Merges the two Networks into one spec as the operator does: it copies three fields, repairs the case of names, and
// fills in defaults.

import type { ClusterDocument, ReleaseAndGates } from '../../cluster/document.ts';
import type { Finding } from '../../findings/finding.ts';
import { quote } from '../../findings/wording.ts';
import {
  fieldsOf,
  isObject,
  type JsonObject,
  listAt,
  nested,
  objectAt,
  ownValue,
  setOwn,
  textAt,
} from '../../json/value.ts';
import { describeRanges, sameRanges } from './ranges.ts';
import { finding } from './rules.ts';
import {
  CONFIG_PATH,
  DEFAULT_GENEVE_PORT,
  DEFAULT_SDN_MODE,
  DEFAULT_VXLAN_PORT,
  hasSdn,
  OPERATOR_PATH,
  OVN,
  readSpec,
  SDN,
  SDN_PATH,
  type Spec,
  typePathIn,
} from './spec.ts';

export type NetworkParts = Pick<ClusterDocument, 'network' | 'operatorNetwork'>;

/** The two Network parts of a document or a report. */
export interface MergedNetworks {
  /** The specs of the cluster Network and the operator Network, as written. */
  config: JsonObject | undefined;
  operator: JsonObject | undefined;
  /** The operator Network's spec with the copied fields, and without defaults. */
  spec: Spec;
  caseWarnings: Finding[];
}

/** Takes a document or a report. Returns undefined if neither Network has a spec, so that the network is unmanaged. */
export function mergeNetworks(parts: unknown, target: ReleaseAndGates): MergedNetworks | undefined {
  const config = objectAt(parts, 'network', 'spec');
  const operator = objectAt(parts, 'operatorNetwork', 'spec');
  if (!config && !operator) return undefined;
  const root = config ? CONFIG_PATH : OPERATOR_PATH;
  const copied = config && {
    clusterNetwork: listAt(config, 'clusterNetwork') ?? [],
    serviceNetwork: listAt(config, 'serviceNetwork') ?? [],
    defaultNetwork: { type: textAt(config, 'networkType') ?? '' },
  };
  const { spec, warnings } = repairCase(copied ? layOver(operator ?? {}, copied) : (operator ?? {}), root, target);
  return { config, operator, spec: readSpec(spec, root), caseWarnings: warnings };
}

/** Merges as server-side apply does: objects merge key by key, and lists and other values replace. */
export function layOver(below: JsonObject, above: JsonObject): JsonObject {
  const merged: JsonObject = {};
  for (const key in below) setOwn(merged, key, below[key]);
  for (const key in above) {
    const [under, value] = [ownValue(below, key), above[key]];
    setOwn(merged, key, isObject(under) && isObject(value) ? layOver(under, value) : value);
  }
  return merged;
}

/** Lists the copied fields on which the operator Network differs from the cluster Network. */
export function contradictions(operator: Spec, config: Spec): { path: string; own: string; copied: string }[] {
  const found = [];
  if (operator.pods && config.pods && !sameRanges(operator.pods, config.pods)) {
    const [own, copied] = [describeRanges(operator.pods), describeRanges(config.pods)];
    found.push({ path: operator.podsPath, own: own === copied ? `${own} with another hostPrefix` : own, copied });
  }
  if (operator.services && config.services && !sameRanges(operator.services, config.services)) {
    found.push({
      path: operator.servicesPath,
      own: describeRanges(operator.services),
      copied: describeRanges(config.services),
    });
  }
  if (operator.type && config.type && operator.type !== config.type) {
    found.push({ path: operator.typePath, own: quote(operator.type), copied: quote(config.type) });
  }
  return found;
}

export function mergeWarnings({ config, operator, spec, caseWarnings }: MergedNetworks): Finding[] {
  if (!config || !operator) return caseWarnings;
  const overwritten = contradictions(readSpec(operator, OPERATOR_PATH), spec).map(({ path, own, copied }) => {
    const message = `${own} is overwritten with ${copied} from ${CONFIG_PATH}, which the operator copies here. Remove this field.`;
    return finding('merge-flow', path, message);
  });
  return [...overwritten, ...caseWarnings];
}

export const SDN_MODES = ['NetworkPolicy', 'Multitenant', 'Subnet'];
export const ADDITIONAL_TYPES = ['Raw', 'SimpleMacvlan'];
export const MACVLAN_MODES = ['Bridge', 'Private', 'VEPA', 'Passthru'];
export const IPAM_TYPES = ['DHCP', 'Static'];

/** Repairs the case of names as the operator would, or the agent and the operator would undo each other's writes. */
function repairCase(raw: JsonObject, root: string, target: ReleaseAndGates): { spec: JsonObject; warnings: Finding[] } {
  const warnings: Finding[] = [];

  function repair(holder: JsonObject, keys: string[], names: string[], path: string): JsonObject {
    const written = textAt(holder, ...keys);
    const proper = written && names.find((name) => name.toLowerCase() === written.toLowerCase());
    if (!proper || proper === written) return holder;
    const message = `"${written}" is spelled "${proper}". The operator repairs it, but others may read it first.`;
    warnings.push(finding('canonical-case', path, `${message} Write "${proper}".`));
    return layOver(holder, fieldsOf(nested(keys, proper)));
  }

  function repairAdditional(entry: unknown, index: number): unknown {
    if (!isObject(entry)) return entry;
    const path = `${OPERATOR_PATH}.additionalNetworks[${index}]`;
    const macvlan = 'simpleMacvlanConfig';
    const typed = repair(entry, ['type'], ADDITIONAL_TYPES, `${path}.type`);
    if (typed.type !== 'SimpleMacvlan') return typed;
    const moded = repair(typed, [macvlan, 'mode'], MACVLAN_MODES, `${path}.${macvlan}.mode`);
    return repair(moded, [macvlan, 'ipamConfig', 'type'], IPAM_TYPES, `${path}.${macvlan}.ipamConfig.type`);
  }

  let spec = repair(raw, ['defaultNetwork', 'type'], hasSdn(target) ? [OVN, SDN] : [OVN], typePathIn(root));
  if (hasSdn(target)) {
    spec = repair(spec, ['defaultNetwork', 'openshiftSDNConfig', 'mode'], SDN_MODES, `${SDN_PATH}.mode`);
  }
  const additional = listAt(spec, 'additionalNetworks');
  return { spec: additional ? { ...spec, additionalNetworks: additional.map(repairAdditional) } : spec, warnings };
}

function pluginDefaults(spec: Spec, target: ReleaseAndGates): JsonObject {
  if (spec.ovn) {
    const ovnKubernetesConfig = {
      genevePort: DEFAULT_GENEVE_PORT,
      // An empty `ipsecConfig` means Full, so the default mode must not be merged into one.
      ipsecConfig: objectAt(spec.ovn, 'ipsecConfig') ? {} : { mode: 'Disabled' },
      policyAuditConfig: {
        destination: 'null',
        maxFileSize: 50,
        maxLogFiles: 5,
        rateLimit: 20,
        syslogFacility: 'local0',
      },
    };
    return { deployKubeProxy: false, defaultNetwork: { ovnKubernetesConfig } };
  }
  if (spec.sdn && hasSdn(target)) {
    const openshiftSDNConfig = { mode: DEFAULT_SDN_MODE, vxlanPort: DEFAULT_VXLAN_PORT, enableUnidling: true };
    return {
      deployKubeProxy: false,
      kubeProxyConfig: { bindAddress: '0.0.0.0' },
      defaultNetwork: { openshiftSDNConfig },
    };
  }
  return spec.type ? { deployKubeProxy: true } : {};
}

/** Fills in the defaults that all clusters share. Those of the MTU, the gateway mode and the internal subnets vary. */
export function withStaticDefaults(spec: Spec, target: ReleaseAndGates): JsonObject {
  const defaults = {
    managementState: 'Managed',
    logLevel: 'Normal',
    operatorLogLevel: 'Normal',
    disableMultiNetwork: false,
    useMultiNetworkPolicy: false,
    disableNetworkDiagnostics: false,
    ...pluginDefaults(spec, target),
  };
  const filled = layOver(defaults, spec.raw);
  if (filled.logLevel === '') filled.logLevel = defaults.logLevel;
  const sdn = objectAt(filled, 'defaultNetwork', 'openshiftSDNConfig');
  if (sdn?.mode === '' && spec.sdn && hasSdn(target)) sdn.mode = DEFAULT_SDN_MODE;
  const family = spec.pods?.[0]?.cidr?.family;
  if (filled.deployKubeProxy !== true || !family || textAt(filled, 'kubeProxyConfig', 'bindAddress')) return filled;
  return layOver(filled, { kubeProxyConfig: { bindAddress: family === 4 ? '0.0.0.0' : '::' } });
}
