// What the operator refuses in a merged spec, whatever the cluster ran before.

import { isAddress } from '../../addresses/cidr.ts';
import type { ReleaseAndGates } from '../../cluster/document.ts';
import type { Finding } from '../../findings/finding.ts';
import { quote } from '../../findings/wording.ts';
import { integerAt, listAt, objectAt, sameJson, textAt } from '../../json/value.ts';
import { hasFeature, LAST_SDN_RELEASE } from '../../releases/releases.ts';
import { checkAdditionalNetworks } from './check-additional.ts';
import { checkRanges, checkSyntax } from './check-ranges.ts';
import { SDN_MODES } from './merge.ts';
import {
  describeRange,
  describeRanges,
  familiesOf,
  IP_FAMILIES,
  overlapsBetween,
  overlapsWithin,
  parsed,
} from './ranges.ts';
import { finding } from './rules.ts';
import {
  DEFAULT_GENEVE_PORT,
  DEFAULT_SDN_MODE,
  DEFAULT_VXLAN_PORT,
  hasSdn,
  mtuPath,
  mtuProblem,
  OPERATOR_PATH,
  OVN,
  OVN_PATH,
  podsAndServices,
  SDN,
  SDN_PATH,
  type Spec,
  statedMtu,
} from './spec.ts';
import { explicitSubnets, joinAlias, shortfall, subnetField } from './subnets.ts';

export function checkOperator(spec: Spec, target: ReleaseAndGates): Finding[] {
  return [
    ...checkRanges(spec, target),
    ...(spec.ovn ? checkOvn(spec) : []),
    ...(spec.sdn ? checkSdn(spec, target) : []),
    ...checkKubeProxy(spec),
    ...checkAdditionalNetworks(spec),
    ...checkMigrationKind(spec, target),
  ];
}

function checkMigrationKind({ migration }: Spec, target: ReleaseAndGates): Finding[] {
  if (!migration || hasSdn(target)) return [];
  const removed = { networkType: textAt(migration, 'networkType'), features: objectAt(migration, 'features') };
  return Object.entries(removed).flatMap(([field, value]) => {
    const message = `Release ${target.release} migrates only the MTU; ${LAST_SDN_RELEASE} was the last to migrate the network type. Remove ${field}.`;
    return value ? finding('migration-kind', `${OPERATOR_PATH}.migration.${field}`, message) : [];
  });
}

function portProblem(port: number | undefined, usual: number): string | undefined {
  if (port === undefined || (port >= 1 && port <= 65535)) return undefined;
  return `${port} is not a port. Use 1 to 65535; the default is ${usual}.`;
}

function checkOvn(spec: Spec): Finding[] {
  const findings = [...checkAliases(spec), ...checkSubnets(spec)];
  const badMtu = mtuProblem(spec, statedMtu(spec));
  if (badMtu) findings.push(finding('ovn-mtu', mtuPath(spec), badMtu));
  const badPort = portProblem(integerAt(spec.ovn, 'genevePort'), DEFAULT_GENEVE_PORT);
  if (badPort) findings.push(finding('ovn-geneve-port', `${OVN_PATH}.genevePort`, badPort));
  return findings;
}

function checkAliases({ ovn }: Spec): Finding[] {
  return IP_FAMILIES.flatMap((family) => {
    const alias = textAt(ovn, joinAlias(family));
    const current = alias && textAt(ovn, ...subnetField('join', family));
    if (!alias || !current || alias === current) return [];
    const message = `${quote(alias)} differs from ipv${family}.internalJoinSubnet ${quote(current)}, the same setting under its newer name. Give both the same text.`;
    return finding('ovn-join-alias', `${OVN_PATH}.${joinAlias(family)}`, message, `${quote(alias)} ${quote(current)}`);
  });
}

function checkSubnets(spec: Spec): Finding[] {
  const subnets = explicitSubnets(spec);
  if (subnets.length === 0) return [];
  const findings = checkSyntax(subnets);
  const podFamilies = familiesOf(spec.pods);
  const readable = parsed(subnets);
  for (const subnet of readable) {
    if (podFamilies.length > 0 && !podFamilies.includes(subnet.family)) {
      const message = `The ${describeRange(subnet)} is a setting for IPv${subnet.family}, which no pod range uses. Remove it.`;
      findings.push(finding('ovn-subnet-family', subnet.path, message));
    }
    const short = shortfall(spec, subnet.purpose, subnet.cidr);
    if (short) {
      const message = `The ${describeRange(subnet)} is too small for the ${short.nodes} nodes that the pod ranges allow. Widen it to /${short.fits}.`;
      findings.push(finding('ovn-subnet-size', subnet.path, message, `${describeRange(subnet)} ${short.nodes}`));
    }
  }
  const taken = podsAndServices(spec);
  for (const [other, subnet] of [...overlapsBetween(taken, readable), ...overlapsWithin(readable)]) {
    const message = `The ${describeRange(subnet)} overlaps the ${describeRange(other)}. Move it to unused addresses.`;
    findings.push(
      finding('ovn-subnet-overlap', subnet.path, message, `${describeRange(subnet)}, ${describeRange(other)}`),
    );
  }
  return findings;
}

function checkSdn(spec: Spec, target: ReleaseAndGates): Finding[] {
  if (hasSdn(target)) return checkSdnSettings(spec);
  if (spec.type !== SDN || hasFeature(target, 'sdnIsThirdParty')) return [];
  const message = `${SDN} ended with ${LAST_SDN_RELEASE}, and ${target.release} refuses it. Use ${OVN}, or state release "${LAST_SDN_RELEASE}".`;
  return [finding('sdn-removed', spec.typePath, message)];
}

export function sdnWarnings(spec: Spec, target: ReleaseAndGates): Finding[] {
  if (spec.type !== SDN || !hasFeature(target, 'sdnIsThirdParty')) return [];
  const message = `${SDN} ended with ${LAST_SDN_RELEASE}. Release ${target.release} takes it for a third-party plugin and installs no pod network. Use ${OVN}, or state release "${LAST_SDN_RELEASE}".`;
  return [finding('sdn-removed', spec.typePath, message)];
}

function checkSdnSettings(spec: Spec): Finding[] {
  const { raw, sdn, services } = spec;
  const findings: Finding[] = [];
  const refuse = (path: string, message: string): void => {
    findings.push(finding('sdn-values', path, message));
  };
  if (services && services.length > 1) {
    refuse(
      spec.servicesPath,
      `${SDN} takes one service range, not ${describeRanges(services)}. Keep one, or use ${OVN}.`,
    );
  }
  const mode = textAt(sdn, 'mode') ?? DEFAULT_SDN_MODE;
  if (!SDN_MODES.includes(mode)) {
    refuse(`${SDN_PATH}.mode`, `${quote(mode)} is not a mode. Use one of ${SDN_MODES.join(', ')}.`);
  }
  const badPort = portProblem(integerAt(sdn, 'vxlanPort'), DEFAULT_VXLAN_PORT);
  if (badPort) refuse(`${SDN_PATH}.vxlanPort`, badPort);
  const badMtu = mtuProblem(spec, statedMtu(spec));
  if (badMtu) refuse(mtuPath(spec), badMtu);

  const unidling = sdn?.enableUnidling !== false;
  const proxyMode = textAt(raw, 'kubeProxyConfig', 'proxyArguments', 'proxy-mode', '0') ?? 'iptables';
  if (unidling && proxyMode !== 'iptables' && objectAt(raw, 'defaultNetwork', 'openshiftSDNConfig')) {
    const message = `Unidling needs proxy-mode iptables, not ${quote(proxyMode)}. Use that, or set enableUnidling to false.`;
    refuse(`${KUBE_PROXY_PATH}.proxyArguments.proxy-mode`, message);
  }
  if (raw.deployKubeProxy === true && (unidling || tunedProxyFields(spec).length > 0)) {
    const message = `${SDN} runs beside a separate kube-proxy only with enableUnidling false and no kubeProxyConfig. Set deployKubeProxy to false.`;
    refuse(`${OPERATOR_PATH}.deployKubeProxy`, message);
  }
  return findings;
}

const KUBE_PROXY_PATH = `${OPERATOR_PATH}.kubeProxyConfig`;

const FIXED_PORTS = { 'metrics-port': '9101', 'healthz-port': '10256' };
const NANOSECONDS: Record<string, number> = { ns: 1, us: 1e3, µs: 1e3, μs: 1e3, ms: 1e6, s: 1e9, m: 6e10, h: 3.6e12 };

/** Names the fields of `kubeProxyConfig` that differ from the operator's defaults. */
function tunedProxyFields({ raw }: Spec): string[] {
  const config = objectAt(raw, 'kubeProxyConfig');
  if (!config) return [];
  const tuned = {
    iptablesSyncPeriod: textAt(config, 'iptablesSyncPeriod') !== undefined,
    bindAddress: !['0.0.0.0', '::', undefined].includes(textAt(config, 'bindAddress')),
    proxyArguments: Object.keys(objectAt(config, 'proxyArguments') ?? {}).length > 0,
  };
  return Object.entries(tuned).flatMap(([field, isTuned]) => (isTuned ? field : []));
}

function checkKubeProxy(spec: Spec): Finding[] {
  if (spec.ovn) {
    return tunedProxyFields(spec).map((field) =>
      finding('proxy-ovn', `${KUBE_PROXY_PATH}.${field}`, `OVN-Kubernetes does not use kube-proxy. Remove ${field}.`),
    );
  }
  const findings: Finding[] = [];
  const refuse = (field: string, message: string): void => {
    findings.push(finding('proxy-values', `${KUBE_PROXY_PATH}.${field}`, message));
  };
  const config = objectAt(spec.raw, 'kubeProxyConfig');
  const period = textAt(config, 'iptablesSyncPeriod');
  if (period && !isGoDuration(period)) {
    refuse('iptablesSyncPeriod', `${quote(period)} is not a duration. Give each number a unit, as in 45s or 1m15s.`);
  }
  const address = textAt(config, 'bindAddress');
  if (address && !isAddress(address)) {
    refuse('bindAddress', `${quote(address)} is not an IP address. Write one with no port or prefix, such as 0.0.0.0.`);
  }
  for (const [name, port] of Object.entries(FIXED_PORTS)) {
    const values = listAt(config, 'proxyArguments', name);
    if (values && !sameJson(values, [port])) {
      refuse(`proxyArguments.${name}`, `${name} can only be ["${port}"], not ${quote(values.join(', '))}. Remove it.`);
    }
  }
  if (listAt(config, 'proxyArguments', 'feature-gates')) {
    const message = "The operator sets kube-proxy's feature gates itself. Remove this argument.";
    refuse('proxyArguments.feature-gates', message);
  }
  return findings;
}

/** Accepts what Go's `time.ParseDuration` does. */
function isGoDuration(text: string): boolean {
  const unsigned = text.replace(/^[-+]/, '');
  if (unsigned === '0') return true;
  let read = 0;
  let total = 0;
  for (const [term, amount, unit = ''] of unsigned.matchAll(/(\d+(?:\.\d*)?|\.\d+)(ns|[uµμm]s|[smh])/gy)) {
    read += term.length;
    total += Number(amount) * (NANOSECONDS[unit] ?? 0);
  }
  return read > 0 && read === unsigned.length && total <= 2 ** 63;
}
