// The routers (IngressController), and the cluster-wide settings of routes (Ingress). The checks find what the ingress
// operator would not admit or would ignore, and routers that could never start.

import type { KubeObject } from '../../../cluster/document.ts';
import { SOURCE_NAMESPACE } from '../../../cluster/refs.ts';
import { readSelector, selectsLabels } from '../../../cluster/selector.ts';
import { quote, someOf } from '../../../findings/wording.ts';
import { reportedNodes } from '../../../hosts/report.ts';
import { WORKER_LABEL } from '../../../hosts/selectors.ts';
import { integerAt, listAt, objectAt, type Path, sameJson, textAt, valueAt } from '../../../json/value.ts';
import {
  type CheckContext,
  type Consequence,
  type Note,
  type ObjectKind,
  type ReportAt,
  referenceAt,
  reporter,
  type SetCheck,
} from '../declaration.ts';
import { apiHost, dnsName, installFact, isInDomain, objectsOfKind, platformIn, replacedValue } from './context.ts';
import { checkPatterns, checkRouterProfile } from './tls.ts';

const STRATEGY = ['spec', 'endpointPublishingStrategy'];
const DOMAIN = ['spec', 'domain'];
const NODE_SELECTOR = ['spec', 'nodePlacement', 'nodeSelector'];
const OPERATOR_NAMESPACE = 'openshift-ingress-operator';
const DEFAULT_PORTS = { httpPort: 80, httpsPort: 443, statsPort: 1936 };
const DEFAULT_BUFFER = { headerBufferBytes: 32_768, headerBufferMaxRewriteBytes: 8192 };
/** On any other platform, routers use the host's network by default. */
const WITH_LOAD_BALANCERS = ['AWS', 'Azure', 'GCP', 'IBMCloud', 'PowerVS', 'AlibabaCloud'];
const BALANCER = [...STRATEGY, 'loadBalancer'];
const FLOATING_IP = [...BALANCER, 'providerParameters', 'openstack', 'floatingIP'];
const AUTO_DELETE = 'ingress.operator.openshift.io/auto-delete-load-balancer';
const CREDENTIAL_HEADER = /authorization|cookie|token|secret|password|api-?key/i;

/** The fields that a cloud may take only for a new load balancer. */
const NEED_NEW_BALANCER = [
  'scope',
  'providerParameters.aws.type',
  'providerParameters.aws.classicLoadBalancer.subnets',
  'providerParameters.aws.networkLoadBalancer.subnets',
  'providerParameters.aws.networkLoadBalancer.eipAllocations',
  'providerParameters.openstack.floatingIP',
].map((field) => [...BALANCER, ...field.split('.')]);

const READ_ONCE: Consequence = {
  effect: 'none',
  message: 'The domain and the publishing type count only when the controller is new. A later edit is ignored.',
};

const ANNOTATED: Consequence = {
  effect: 'pods-restart',
  message: 'The operator takes settings such as HTTP/2 from annotations, so routers may restart.',
};

const isDefault = ({ metadata }: KubeObject): boolean => metadata.name === 'default';

/** Where no Ingress states the cluster's domain, this assumes the installer's: `apps` beside the API server's name. */
function clusterDomain(context: CheckContext): { name?: string; isStated: boolean } {
  const stated = textAt(objectsOfKind('Ingress.config.openshift.io', context)[0], ...DOMAIN);
  const api = apiHost(context, 'apiServerURL') ?? apiHost(context, 'apiServerInternalURI');
  const base = /^api(?:-int)?(\..+)/.exec(api ?? '')?.[1];
  return { name: stated ? dnsName(stated) : base && `apps${base}`, isStated: Boolean(stated) };
}

/** Returns the host's ports that the routers take, which are none unless they use the host's network. */
function hostPorts(controller: KubeObject, context: CheckContext): number[] {
  const [type, platform] = [textAt(controller, ...STRATEGY, 'type'), platformIn(context)];
  if (type ? type !== 'HostNetwork' : !platform || WITH_LOAD_BALANCERS.includes(platform)) return [];
  return Object.entries(DEFAULT_PORTS).map(
    ([key, port]) => integerAt(controller, ...STRATEGY, 'hostNetwork', key) || port,
  );
}

function nodeCount(context: CheckContext): number | undefined {
  const isSingle =
    installFact(context, 'controlPlaneTopology') === 'SingleReplica' &&
    installFact(context, 'infrastructureTopology') !== 'HighlyAvailable';
  return context.live?.nodeCount || (isSingle ? 1 : undefined);
}

/** Counts the nodes that the routers may run on, by default the workers. Undefined unless every node is reported. */
function selectedCount(controller: KubeObject, { live }: CheckContext): number | undefined {
  const nodes = reportedNodes(live);
  if (!nodes?.length || live?.hosts?.omitted) return undefined;
  const selector = readSelector(objectAt(controller, ...NODE_SELECTOR) ?? { matchLabels: { [WORKER_LABEL]: '' } });
  return nodes.filter(({ labels }) => selectsLabels(selector, labels)).length;
}

function checkAdmission(controller: KubeObject, refuse: ReportAt): void {
  checkRouterProfile(controller, refuse);
  checkPatterns(controller, ['spec', 'clientTLS', 'allowedSubjectPatterns'], refuse);
  const [buffer = 0, reserve = 0] = Object.entries(DEFAULT_BUFFER).map(
    ([key, bytes]) => integerAt(controller, 'spec', 'tuningOptions', key) || bytes,
  );
  const message = `The operator admits a controller only if headerBufferBytes (${buffer}) is above headerBufferMaxRewriteBytes (${reserve}). Raise the first, or lower the second.`;
  if (buffer <= reserve) refuse(['spec', 'tuningOptions'], message);
}

function checkController(controller: KubeObject, note: Note, context: CheckContext): void {
  const { namespace } = controller.metadata;
  if (namespace && namespace !== OPERATOR_NAMESPACE) {
    const message = `The operator reads only those in ${OPERATOR_NAMESPACE}, so this one gets no routers. Move it there.`;
    note('warnings', 'object-ignored', ['metadata', 'namespace'], message);
  }
  const refuse = reporter(note, 'errors', 'ingress-config');
  checkAdmission(controller, refuse);
  for (const path of [DOMAIN, [...STRATEGY, 'type']]) {
    const was = replacedValue(controller, path, context);
    const message = `The operator keeps ${quote(was)}, which it admitted the controller with, and ignores this edit. Add a controller under another name instead.`;
    if (was) note('warnings', 'object-ignored', path, message);
  }
  const ports = hostPorts(controller, context);
  if (new Set(ports).size < ports.length)
    refuse([...STRATEGY, 'hostNetwork'], `Its HTTP, HTTPS and stats ports are ${ports.join(', ')}. Make them differ.`);
  const [replicas, selected] = [integerAt(controller, 'spec', 'replicas'), selectedCount(controller, context)];
  const nodes = selected ?? nodeCount(context) ?? Infinity;
  if (selected === 0 && replicas !== 0 && objectAt(controller, ...NODE_SELECTOR)) {
    const message = 'It matches no node, so the routers stay Pending. Correct it, or label the nodes.';
    note('warnings', 'node-selector-unmatched', NODE_SELECTOR, message);
  } else if (ports.length > 0 && replicas && replicas > nodes) {
    const message = `A node has room for one of these ${replicas} routers, since they use the host's ports, and the cluster has ${nodes}${selected === undefined ? '' : ' that they may run on'}. The others stay Pending. Lower replicas.`;
    note('warnings', 'ingress-config', ['spec', 'replicas'], message);
  }
}

/** A controller without a domain takes the cluster's. But an existing one may have a domain that the document omits. */
const checkDomains: SetCheck = (controllers, noteOn, context) => {
  const cluster = clusterDomain(context);
  const holders = new Map<string, { name: string; isSure: boolean }>();
  for (const controller of controllers) {
    const own = textAt(controller, ...DOMAIN);
    const domain = own ? dnsName(own) : (cluster.name ?? '');
    const isSure = Boolean(own) || (isDefault(controller) && cluster.isStated);
    const holder = holders.get(domain);
    if (!holder) holders.set(domain, { name: controller.metadata.name, isSure });
    else {
      const claim = own ? `The domain ${quote(own)}` : "Without a domain it takes the cluster's, which";
      const message = `${claim} is also that of IngressController ${quote(holder.name)}, and the operator admits only one of them. Give it its own.`;
      noteOn(controller)(isSure && holder.isSure ? 'errors' : 'warnings', 'ingress-config', DOMAIN, message);
    }
  }
};

const checkPorts: SetCheck = (controllers, noteOn, context) => {
  const isSingleNode = nodeCount(context) === 1;
  const routers = controllers
    .filter((controller) => integerAt(controller, 'spec', 'replicas') !== 0 && (controller.spec || isSingleNode))
    .map((controller) => ({
      controller,
      ports: hostPorts(controller, context),
      nodes: isSingleNode ? undefined : objectAt(controller, ...NODE_SELECTOR),
    }));
  for (const [i, { controller, ports, nodes }] of routers.entries()) {
    const sharedWith = (other: { ports: number[] }): number[] => ports.filter((port) => other.ports.includes(port));
    const rival = routers.slice(0, i).find((other) => sharedWith(other).length > 0 && sameJson(other.nodes, nodes));
    if (!rival) continue;
    const message = `Its routers and those of IngressController ${quote(rival.controller.metadata.name)} want the host's ports ${someOf(sharedWith(rival).map(String))} on the same nodes, where only one can run. Give it other nodes, other ports or a Service.`;
    noteOn(controller)('warnings', 'ingress-config', STRATEGY, message);
  }
};

/** Every cluster has the controller `default`. It comes first, so that a conflict is reported on the other one. */
const checkControllers: SetCheck = (stated, noteOn, context) => {
  const read = stated.filter(({ metadata }) => metadata.namespace === OPERATOR_NAMESPACE);
  const builtIn = read.find(isDefault) ?? { apiVersion: '', kind: '', metadata: { name: 'default' } };
  const controllers = [builtIn, ...read.filter((controller) => !isDefault(controller))];
  checkDomains(controllers, noteOn, context);
  checkPorts(controllers, noteOn, context);
};

function consequenceOf(before: KubeObject, after: KubeObject): Consequence | undefined {
  if (NEED_NEW_BALANCER.some((path) => !sameJson(valueAt(before, path), valueAt(after, path)))) {
    const isAutomatic = valueAt(after, ['metadata', 'annotations', AUTO_DELETE]) !== undefined;
    const message = isAutomatic
      ? 'The operator may replace the load balancer. Its address is then lost, and routes are down until DNS follows.'
      : 'This may need a new load balancer, with another address. The controller then stays Progressing until someone deletes its Service.';
    return { effect: 'pods-restart', destroys: isAutomatic, message };
  }
  const [from, to] = [before, after].map((side) => integerAt(side, 'spec', 'replicas'));
  const message = 'Its last router stops, so nothing serves its routes.';
  return to === 0 && from !== 0 ? { effect: 'pods-restart', message } : undefined;
}

/** A router can add a header that a backend takes as a login. */
function credentialHeaders(object: KubeObject): Path[] {
  return ['request', 'response'].flatMap((side) => {
    const path = ['spec', 'httpHeaders', 'actions', side];
    return (listAt(object, ...path) ?? []).flatMap((header, i) =>
      CREDENTIAL_HEADER.test(textAt(header, 'name') ?? '') ? [[...path, i, 'action', 'set', 'value']] : [],
    );
  });
}

export const ingressController: ObjectKind = {
  group: 'operator.openshift.io',
  kind: 'IngressController',
  resource: 'ingresscontrollers',
  summary: 'Restarts its routers, except of `replicas`. Deleting it is irreversible',
  namespaced: true,
  effects: {
    spec: {
      effect: 'pods-restart',
      message:
        'New router pods start. Up to half of any old ones stop at once, and drop their connections within an hour.',
    },
    'spec.replicas': { effect: 'none', message: 'Routers are added or removed, and the others keep running.' },
    'spec.domain': READ_ONCE,
    'spec.endpointPublishingStrategy.type': READ_ONCE,
    'spec.endpointPublishingStrategy.loadBalancer': {
      effect: 'none',
      message: "The operator sets up the load balancer's Service and DNS record to match.",
    },
    'metadata.annotations': ANNOTATED,
  },
  consequenceOf,
  onDelete: {
    effect: 'pods-restart',
    destroys: true,
    message:
      'Its routers, load balancer and wildcard DNS record are removed. Only the one named default returns, within a minute and without these settings.',
  },
  operators: ['ingress', 'console', 'authentication'],
  // observedGeneration is set at admission, before any router has the change, so only the conditions can tell.
  settles: { condition: ['Admitted', 'Available'], absent: ['Progressing', 'DeploymentRollingOut', 'Degraded'] },
  numbers: [
    'spec.replicas',
    ...['httpPort', 'httpsPort', 'statsPort'].map((key) => `spec.endpointPublishingStrategy.hostNetwork.${key}`),
    ...['headerBufferBytes', 'headerBufferMaxRewriteBytes', 'maxConnections', 'threadCount'].map(
      (key) => `spec.tuningOptions.${key}`,
    ),
    'spec.logging.access.destination.syslog.port',
    'spec.logging.access.destination.*.maxLength',
  ],
  secrets: [credentialHeaders],
  addresses(object) {
    const text = textAt(object, ...FLOATING_IP);
    return text ? [{ use: 'load-balancer', text, path: FLOATING_IP }] : [];
  },
  references: (object) => [
    ...referenceAt(object, ['spec', 'defaultCertificate'], 'Secret', 'openshift-ingress'),
    ...referenceAt(object, ['spec', 'clientTLS', 'clientCA'], 'ConfigMap', SOURCE_NAMESPACE),
    ...referenceAt(object, ['spec', 'httpErrorCodePages'], 'ConfigMap', SOURCE_NAMESPACE),
  ],
  check: checkController,
  checkAll: checkControllers,
};

function checkComponentRoutes(config: KubeObject, note: Note, context: CheckContext): void {
  const domain = clusterDomain(context);
  const owners = new Map<string, string | undefined>();
  for (const [i, route] of (listAt(config, 'spec', 'componentRoutes') ?? []).entries()) {
    const [host, path] = [dnsName(textAt(route, 'hostname') ?? ''), ['spec', 'componentRoutes', i, 'hostname']];
    if (!host) continue;
    if (owners.has(host)) {
      const message = `The route ${quote(owners.get(host))} has the host name ${quote(host)} too, and only one is served. Give each its own.`;
      note('warnings', 'ingress-config', path, message, host);
    }
    owners.set(host, textAt(route, 'name'));
    if (!domain.name || isInDomain(host, domain.name) || textAt(route, 'servingCertKeyPairSecret', 'name')) continue;
    // The console's operator refuses this. The OAuth server is served with the routers' certificate, which may fit.
    const isRefused = domain.isStated && textAt(route, 'namespace') === 'openshift-console';
    const message = `${quote(host)} is outside the ingress domain ${quote(domain.name)}, so it needs a certificate of its own. Name a TLS Secret of openshift-config in servingCertKeyPairSecret.`;
    note(isRefused ? 'errors' : 'warnings', 'ingress-config', path, message, `${host} certificate`);
  }
}

function checkIngressConfig(config: KubeObject, note: Note, context: CheckContext): void {
  const was = replacedValue(config, DOMAIN, context);
  const message = `OpenShift does not support changing the domain from ${quote(was)}. The console and login would move to names that the routers do not serve. Keep it, and set appsDomain for new routes.`;
  if (was) note('errors', 'hazard-ingress-domain', DOMAIN, message);
  checkComponentRoutes(config, note, context);
  for (const [i, policy] of (listAt(config, 'spec', 'requiredHSTSPolicies') ?? []).entries()) {
    const [least = 0, most = Infinity] = ['smallestMaxAge', 'largestMaxAge'].map((key) =>
      integerAt(policy, 'maxAge', key),
    );
    const message = `smallestMaxAge ${least} is above largestMaxAge ${most}, so no TLS route of these domains is admitted. Swap them.`;
    if (least > most) note('warnings', 'ingress-config', ['spec', 'requiredHSTSPolicies', i, 'maxAge'], message);
  }
}

export const ingressConfig: ObjectKind = {
  group: 'config.openshift.io',
  kind: 'Ingress',
  resource: 'ingresses',
  summary: 'Restarts the console, OAuth or the OpenShift API server',
  singleton: 'cluster',
  effects: {
    spec: {
      effect: 'pods-restart',
      message: 'The OpenShift API server pods restart. Existing routes stay as they are.',
    },
    'spec.componentRoutes': {
      effect: 'pods-restart',
      message: "The console's or the OAuth server's pods restart, and their users may have to log in again.",
    },
    'spec.requiredHSTSPolicies': { effect: 'none', message: 'Only routes that are written later must follow this.' },
    'spec.loadBalancer': { effect: 'none', message: 'Only ingress controllers that are made later get this.' },
    'metadata.annotations': ANNOTATED,
  },
  operators: ['ingress', 'console', 'authentication', 'openshift-apiserver'],
  numbers: ['spec.requiredHSTSPolicies.*.maxAge.*'],
  references: (object) =>
    (listAt(object, 'spec', 'componentRoutes') ?? []).flatMap((_, i) =>
      referenceAt(object, ['spec', 'componentRoutes', i, 'servingCertKeyPairSecret'], 'Secret', SOURCE_NAMESPACE),
    ),
  check: checkIngressConfig,
};
