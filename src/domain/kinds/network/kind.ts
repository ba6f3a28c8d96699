// `network` and `operatorNetwork` as a managed kind. `spec.ts` explains the two objects, and the files of this folder.

import { redactText } from '../../cloud-conf/secrets.ts';
import type { KubeObject } from '../../cluster/document.ts';
import { OBSERVED, objectOf } from '../../cluster/refs.ts';
import { type Finding, joinFindings, memberOf } from '../../findings/finding.ts';
import { fieldsOf, mapTexts, objectAt } from '../../json/value.ts';
import { platformOf } from '../../platforms/traits.ts';
import { optional } from '../../schema/define.ts';
import type { CheckInput, CheckResult, ManagedKind } from '../kind.ts';
import { networkAgent } from './agent.ts';
import { checkMigrationBypass } from './check-change.ts';
import { stateHazards } from './hazards.ts';
import { networkImpact } from './impact.ts';
import { adoptNetworks, fromNetworkConfig, networksFromInstallConfig, specAs, trimOperatorNetwork } from './import.ts';
import { type MergedNetworks, mergeNetworks, withStaticDefaults } from './merge.ts';
import { additionalNetworks, ipsecHeadroom, prerequisiteWarnings, reportedMtuHazards } from './on-hosts.ts';
import { IP_FAMILIES } from './ranges.ts';
import { reviewNetwork } from './review.ts';
import { NETWORK_RULES, type NetworkRuleId } from './rules.ts';
import { network } from './schema/network.ts';
import { operatorNetwork } from './schema/operator-network.ts';
import { type NetworkEnvironment, OPERATOR_PATH, OVN_PATH, readSpec, runningMtu, type Spec } from './spec.ts';
import { capacityOf } from './status.ts';
import { PURPOSES, subnetField } from './subnets.ts';
import { type History, transitionOf } from './transition.ts';

export const networkKind: ManagedKind<'network' | 'operatorNetwork', 'operatorNetwork'> = {
  schemas: {
    network: optional(network, 'Network.config.openshift.io: the address ranges and the network plugin.'),
    operatorNetwork: optional(operatorNetwork, 'Network.operator.openshift.io: only the fields that you want to set.'),
  },
  ratchets: true,
  pasted: { network: ['status'], operatorNetwork: ['status'] },
  rules: NETWORK_RULES,
  ruleOfSchemaError,
  check: checkNetwork,
  // A Network without a spec counts as dropped, as it does for the change rules.
  managedParts: (document) => networkAgent.parts.filter((part) => document[part]?.spec !== undefined),
  impact: networkImpact,
  redact: ({ operatorNetwork }) => (operatorNetwork ? { operatorNetwork: redactCniConfigs(operatorNetwork) } : {}),
  redactRendered: redactCniConfigs,
  adopt: adoptNetworks,
  manifestReaders: () => ({
    'Network.config.openshift.io': (object) => specAs('network', object),
    'Network.operator.openshift.io': (object) => specAs('operatorNetwork', object),
    'NetworkConfig.networkoperator.openshift.io': ({ spec }) => fromNetworkConfig(fieldsOf(spec)),
  }),
  fromInstallConfig: networksFromInstallConfig,
  trimImport: trimOperatorNetwork,
  referenced: () => [],
};

/** Runs every check after the schema's on the two Networks and the ranges around them, and renders them. */
function checkNetwork({ document, target, live, applied, previous }: CheckInput): CheckResult<'operatorNetwork'> {
  const revisions = [applied, previous].filter((revision) => revision !== undefined);
  const history = { live, revisions };
  const platform = [document, live, ...revisions]
    .map((source) => platformOf(objectAt(source, 'infrastructure')))
    .find((name) => name !== undefined);
  const environment = { target, platform, nodeCount: live?.nodeCount };
  const wanted = mergeNetworks(document, target);
  const transition = wanted && transitionOf(wanted, history, target);
  const next = transition?.next ?? wanted?.spec ?? readSpec({});

  const hazards = stateHazards(next, document, environment);
  const ofReport = reportedMtuHazards(transition?.applied, next, document, live);
  // The room for IPsec need not be inferred where the hosts' MTU is known, or is already found to be too small.
  const isRoomJudged =
    ofReport ||
    (document.hosts?.mtu && runningMtu(next)) ||
    hazards.errors.some(({ rule }) => rule === 'hazard-ipsec-mtu');
  const { errors, warnings } = joinFindings(
    wanted ? reviewNetwork({ wanted, transition, target, platform }) : {},
    hazards,
    ofReport ?? {},
    { warnings: additionalNetworks(document, live).flatMap(({ warnings }) => warnings) },
    { warnings: wanted ? prerequisiteWarnings(next, [document, live], platform) : [] },
    transition ? { errors: checkMigrationBypass(transition.applied, next) } : {},
    transition && !isRoomJudged ? ipsecHeadroom(transition.applied, next, platform) : {},
  );

  let isOld: ((hazard: Finding) => boolean) | undefined;
  return {
    errors,
    warnings,
    hadHazard(hazard: Finding): boolean {
      const running = transition?.isLive ? transition.applied : undefined;
      isOld ??= memberOf(earlierHazards(history, running, environment));
      return isOld(hazard);
    },
    prerequisites: wanted ? networkObjects(wanted) : [],
    objects: [],
    rendered: { operatorNetwork: wanted ? { spec: withStaticDefaults(wanted.spec, target) } : null },
    capacity: capacityOf(next),
  };
}

/** The cluster Network is written first, or the operator would copy its old fields back over the operator Network's. */
function networkObjects({ config, spec }: MergedNetworks): KubeObject[] {
  const operator = objectOf(OBSERVED.operatorNetwork, { spec: spec.raw });
  return config ? [objectOf(OBSERVED.network, { spec: config }), operator] : [operator];
}

function earlierHazards(
  { live, revisions }: History,
  running: Spec | undefined,
  environment: NetworkEnvironment,
): Finding[] {
  // A revision may state only its hosts or the ranges to avoid, so the running spec is checked against each revision.
  const ofCluster = running ? [live, ...revisions].map((each) => stateHazards(running, each, environment)) : [];
  const ofRevisions = revisions.map((revision) => {
    const spec = mergeNetworks(revision, environment.target)?.spec ?? readSpec({});
    return stateHazards(spec, revision, environment);
  });
  return joinFindings(...ofCluster, ...ofRevisions).errors;
}

/** Of all the Networks' fields, only a raw CNI config can hold a credential. */
function redactCniConfigs<T>(value: T): T {
  return mapTexts(value, (text, path) => (path.includes('rawCNIConfig') ? redactText(text) : text));
}

const SUBNET_FIELDS = PURPOSES.flatMap((purpose) =>
  IP_FAMILIES.map((family) => subnetField(purpose, family).join('.')),
);

/** Network rules that the API server enforces, and the fields of `ovnKubernetesConfig` that each one covers. */
const FIELD_RULES: [NetworkRuleId, string[]][] = [
  ['ovn-subnet-schema', SUBNET_FIELDS],
  ['ovn-ipsec', ['ipsecConfig']],
  ['ovn-routing', ['routeAdvertisements', 'gatewayConfig.ipForwarding']],
  ['ovn-mtu', ['mtu']],
  ['ovn-geneve-port', ['genevePort']],
];

/** The only transition rules on `ovnKubernetesConfig` as a whole are about its transport. */
const TRANSPORT_PATHS = ['', '.transport', '.noOverlayConfig', '.noOverlayConfig.routing'].map((end) => OVN_PATH + end);

/** These rules mean the same at every field, so their findings keep their ids. */
const GENERAL_RULES = ['schema-type', 'schema-unknown-field', 'schema-unavailable', 'schema-limit'];

/** Returns the network rule under which a schema error is reported, where there is one. */
function ruleOfSchemaError({ rule, path }: Finding): NetworkRuleId | undefined {
  if (GENERAL_RULES.includes(rule)) return undefined;
  // The only CEL rules on the spec as a whole are the two about routing.
  if (path === OPERATOR_PATH && (rule === 'schema-combination' || rule === 'schema-transition')) return 'ovn-routing';
  if (rule === 'schema-transition' && TRANSPORT_PATHS.includes(path)) return 'change-transport';
  if (rule === 'schema-duplicate' && path.startsWith(`${OPERATOR_PATH}.additionalNetworks`))
    return 'additional-network';
  return FIELD_RULES.find(([, fields]) => fields.some((field) => `${path}.`.startsWith(`${OVN_PATH}.${field}.`)))?.[0];
}
