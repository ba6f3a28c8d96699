// Checks the Nutanix `providerSpec` fields that a document sets on MachineSets, and their use of failure domains.

import type { ClusterDocument, ReleaseAndGates } from '../../cluster/document.ts';
import { type Findings, findingFactory, ruleTable } from '../../findings/finding.ts';
import { quote, suggestion } from '../../findings/wording.ts';
import {
  formatPath,
  isObject,
  type JsonObject,
  listAt,
  objectAt,
  ownValue,
  type Path,
  textAt,
  valueAt,
} from '../../json/value.ts';
import { platformOf } from '../../platforms/traits.ts';
import { hasFeature } from '../../releases/releases.ts';
import { amountOf } from '../api-schemas.ts';

export const MACHINE_SET_RULES = ruleTable({
  operator: {
    'machine-set-platform': '`machineSets` is for Nutanix only.',
    'machine-set-field': 'The machine API refuses or does not know a providerSpec field.',
    'machine-set-subnets': 'A machine needs 1 to 32 distinct subnets, and 1 before 4.18.',
    'machine-set-failure-domain': 'Infrastructure does not list this failure domain.',
    'failure-domain-in-use': 'A MachineSet still refers to a removed failure domain.',
    'machine-set-overridden': "A failure domain overrides the MachineSet's cluster and subnets.",
    'machine-set-small': 'Nodes may not boot with so little CPU, memory or disk.',
  },
});

const machineSetFinding = findingFactory(MACHINE_SET_RULES);

const NUTANIX = ['infrastructure', 'spec', 'platformSpec', 'nutanix'];
const DOMAINS = [...NUTANIX, 'failureDomains'];
const DOMAIN_NAME = ['failureDomain', 'name'];

/** Records a finding. `path` is relative to the providerSpec. */
type Report = (severity: keyof Findings, rule: keyof typeof MACHINE_SET_RULES, path: Path, message: string) => void;

/** Returns the document's providerSpec fields by MachineSet, sorted by name. Empty entries are left out. */
export function providerSpecsOf(document: ClusterDocument | undefined): Map<string, JsonObject> {
  const machineSets = objectAt(document, 'machineSets') ?? {};
  const specs = new Map<string, JsonObject>();
  for (const name of Object.keys(machineSets).sort()) {
    const spec = objectAt(machineSets, name, 'providerSpec');
    if (spec && Object.keys(spec).length > 0) specs.set(name, spec);
  }
  return specs;
}

export function checkProviderSpecs(
  document: ClusterDocument,
  target: ReleaseAndGates,
  previous?: ClusterDocument,
): Findings {
  const findings: Findings = { errors: [], warnings: [] };
  const specs = providerSpecsOf(document);
  const platform = platformOf(document.infrastructure);
  if (specs.size > 0 && platform && platform !== 'Nutanix') {
    const message = `These are Nutanix fields, but the platform is ${quote(platform)}. Remove them.`;
    return { errors: [machineSetFinding('machine-set-platform', 'machineSets', message)], warnings: [] };
  }
  const domains = domainsOf(document);
  const earlier = domainsOf(previous);
  const isRemoved = (name: string): boolean => domains?.has(name) === false && earlier?.has(name) === true;

  for (const [machineSet, spec] of specs) {
    const report: Report = (severity, rule, path, message) =>
      findings[severity].push(
        machineSetFinding(rule, formatPath(['machineSets', machineSet, 'providerSpec', ...path]), message),
      );
    checkProviderSpec(spec, target, report);
    const name = textAt(spec, ...DOMAIN_NAME);
    if (!name) continue;
    if (isRemoved(name)) {
      const message = `The failure domain ${quote(name)} is removed, but the MachineSet ${quote(machineSet)} still refers to it. Keep it, or move the MachineSet to another.`;
      findings.errors.push(machineSetFinding('failure-domain-in-use', formatPath(DOMAINS), message));
    } else checkReference(spec, name, domains, report);
  }

  // Dropping a MachineSet from the document leaves it in the cluster.
  for (const [machineSet, spec] of providerSpecsOf(previous)) {
    const name = textAt(spec, ...DOMAIN_NAME);
    if (!name || !isRemoved(name) || textAt(specs.get(machineSet), ...DOMAIN_NAME)) continue;
    const message = `The failure domain ${quote(name)} is removed, and the cluster's MachineSet ${quote(machineSet)} may still refer to it. Move or delete the MachineSet first.`;
    findings.warnings.push(machineSetFinding('failure-domain-in-use', formatPath(DOMAINS), message));
  }
  return findings;
}

/** Returns the failure domains by name, or undefined where the document does not describe the Nutanix platform. */
function domainsOf(document: ClusterDocument | undefined): Map<string, unknown> | undefined {
  if (!isObject(valueAt(document, NUTANIX))) return undefined;
  return new Map((listAt(document, ...DOMAINS) ?? []).map((domain) => [textAt(domain, 'name') ?? '', domain]));
}

function checkReference(
  spec: JsonObject,
  name: string,
  domains: Map<string, unknown> | undefined,
  report: Report,
): void {
  if (!domains?.has(name)) {
    const message = `The machine controller fails unless ${quote(name)} is in ${formatPath(DOMAINS)}. Add it there, or correct the name.`;
    report(domains ? 'errors' : 'warnings', 'machine-set-failure-domain', DOMAIN_NAME, message);
    return;
  }
  for (const field of ['cluster', 'subnets']) {
    if (!spec[field] || identities(spec[field]) === identities(valueAt(domains.get(name), [field]))) continue;
    const message = `The failure domain ${quote(name)} differs in its ${field}, and takes precedence. Make the change there.`;
    report('warnings', 'machine-set-overridden', [field], message);
  }
}

/** Serialises identifiers for comparison. Infrastructure spells their `type` in another case than a MachineSet does. */
function identities(identifiers: unknown): string {
  return [identifiers]
    .flat()
    .map((item) => identityOf(isObject(item) && { ...item, type: textAt(item, 'type')?.toLowerCase() }))
    .join('\n');
}

interface FieldType {
  fits(value: unknown): boolean;
  described: string;
}

const MAX_SUBNETS = 32;
const GIB = 2 ** 30;
const RECOMMENDED = {
  vcpuSockets: { least: 1, shown: '1' },
  vcpusPerSocket: { least: 1, shown: '1' },
  memorySize: { least: 2 * GIB, shown: '2Gi' },
  systemDiskSize: { least: 20 * GIB, shown: '20Gi' },
};

const IDENTIFIER: FieldType = {
  fits: (value) => identityOf(value) !== undefined,
  described: '{type: name, name: …} or {type: uuid, uuid: …}, with the type in lower case, unlike in Infrastructure',
};
const REFERENCE: FieldType = { fits: (value) => textAt(value, 'name') !== undefined, described: '{name: …}' };
const TEXT: FieldType = { fits: (value) => typeof value === 'string', described: 'text' };
const COUNT: FieldType = {
  fits: (value) => typeof value === 'number' && (value | 0) === value,
  described: 'a whole number',
};
const SIZE: FieldType = { fits: (value) => amountOf(value) !== undefined, described: 'a quantity such as 16Gi' };
const OBJECTS: FieldType = {
  fits: (value) => Array.isArray(value) && value.every(isObject),
  described: 'a list of objects',
};

const FIELD_TYPES: Record<string, FieldType> = {
  apiVersion: TEXT,
  kind: TEXT,
  metadata: { fits: isObject, described: 'an object' },
  cluster: IDENTIFIER,
  image: IDENTIFIER,
  project: { ...IDENTIFIER, fits: (value) => IDENTIFIER.fits(value) || (isObject(value) && !value.type) },
  subnets: { fits: Array.isArray, described: 'a list' },
  failureDomain: REFERENCE,
  userDataSecret: REFERENCE,
  credentialsSecret: REFERENCE,
  vcpuSockets: COUNT,
  vcpusPerSocket: COUNT,
  memorySize: SIZE,
  systemDiskSize: SIZE,
  bootType: {
    fits: (value) => ['', 'Legacy', 'UEFI', 'SecureBoot'].some((type) => type === value),
    described: 'Legacy, UEFI or SecureBoot',
  },
  categories: {
    fits: (value) => Array.isArray(value) && value.every(isCategory),
    described: 'a list of {key, value}, each of 1 to 64 characters',
  },
  gpus: OBJECTS,
  dataDisks: OBJECTS,
};

/** Checks the fields that are set, as the machine API's webhook would. The MachineSet keeps its other fields. */
function checkProviderSpec(spec: JsonObject, target: ReleaseAndGates, report: Report): void {
  for (const [field, value] of Object.entries(spec)) {
    const type = ownValue(FIELD_TYPES, field);
    const recommended = ownValue(RECOMMENDED, field);
    if (!type) {
      const advice = `${suggestion(field, Object.keys(FIELD_TYPES), String)}.`;
      report('warnings', 'machine-set-field', [field], `A Nutanix machine ignores ${quote(field)}. ${advice}`);
    } else if (!type.fits(value)) {
      report('errors', 'machine-set-field', [field], `This must be ${type.described}.`);
    } else if (recommended && (amountOf(value) ?? 0) < recommended.least) {
      const message = `Nodes may not boot with ${quote(value)}. Give them at least ${recommended.shown}.`;
      report('warnings', 'machine-set-small', [field], message);
    }
  }
  if (Array.isArray(spec.subnets)) checkSubnets(spec.subnets, target, report);
}

/** The webhook ignores the gate NutanixMultiSubnets. */
function checkSubnets(subnets: unknown[], target: ReleaseAndGates, report: Report): void {
  const count = subnets.length;
  if (count < 1 || count > MAX_SUBNETS) {
    report('errors', 'machine-set-subnets', ['subnets'], `There are ${count} subnets. List from 1 to ${MAX_SUBNETS}.`);
    return;
  }
  if (count > 1 && !hasFeature(target, 'severalMachineSubnets')) {
    const message = `Release ${target.release} supports one subnet a machine. List one.`;
    report('warnings', 'machine-set-subnets', ['subnets'], message);
  }
  const identities = subnets.map(identityOf);
  for (const [index, identity] of identities.entries()) {
    if (!identity) report('errors', 'machine-set-field', ['subnets', index], `This must be ${IDENTIFIER.described}.`);
    else if (identities.indexOf(identity) < index) {
      const message = `The subnet ${quote(identity)} is listed twice. Keep one.`;
      report('errors', 'machine-set-subnets', ['subnets', index], message);
    }
  }
}

/** Returns a text such as `name: vlan-40`, or undefined for a malformed identifier. */
function identityOf(identifier: unknown): string | undefined {
  const type = textAt(identifier, 'type');
  const value = type === 'name' || type === 'uuid' ? textAt(identifier, type) : '';
  return value ? `${type}: ${value}` : undefined;
}

function isCategory(category: unknown): boolean {
  return ['key', 'value'].every((field) => /^.{1,64}$/s.test(textAt(category, field) ?? ''));
}
