// The node disruption policy: what a node does when one of its files or units changes. OpenShift has defaults, and
// MachineConfiguration `cluster` overrides them in either direction. Without a policy, the node drains and reboots.

import type { ReleaseAndGates } from '../cluster/document.ts';
import type { Ref } from '../cluster/refs.ts';
import { type JsonObject, objectAt, objectsAt, textAt } from '../json/value.ts';
import { type Effect, worstEffect } from '../model/constants.ts';
import { type Feature, hasFeature } from '../releases/releases.ts';

function input(apiVersion: string, kind: string, resource: string, name = ''): Ref {
  return { kind: { apiVersion, kind, resource, write: [] }, name };
}

const CONFIG = 'config.openshift.io/v1';

export const MACHINE_CONFIGURATION = input(
  'operator.openshift.io/v1',
  'MachineConfiguration',
  'machineconfigurations',
  'cluster',
);

/**
 * The objects that the machine-config operator reads beside MachineConfigs. The effect of changing one depends on all
 * the others, so the agent reports them whoever manages them. None of them can hold a secret.
 */
export const NODE_INPUTS: readonly Ref[] = [
  MACHINE_CONFIGURATION,
  input(CONFIG, 'Image', 'images', 'cluster'),
  input(CONFIG, 'APIServer', 'apiservers', 'cluster'),
  input(CONFIG, 'ImageDigestMirrorSet', 'imagedigestmirrorsets'),
  input(CONFIG, 'ImageTagMirrorSet', 'imagetagmirrorsets'),
  input('operator.openshift.io/v1alpha1', 'ImageContentSourcePolicy', 'imagecontentsourcepolicies'),
];

export const NODE_FILES = {
  cloudConf: '/etc/kubernetes/cloud.conf',
  trustBundle: '/etc/pki/ca-trust/source/anchors/openshift-config-user-ca-bundle.crt',
  pullSecret: '/var/lib/kubelet/config.json',
  registries: '/etc/containers/registries.conf',
  searchRegistries: '/etc/containers/registries.conf.d/01-image-searchRegistries.conf',
  imagePolicy: '/etc/containers/policy.json',
  kubelet: '/etc/kubernetes/kubelet.conf',
  runtime: '/etc/crio/crio.conf.d/01-ctrcfg',
} as const;

/** A file, unit or setting of a node. `os` is a setting such as the kernel's arguments, which no policy can cover. */
export interface NodePart {
  type: 'file' | 'unit' | 'ssh' | 'os';
  name: string;
}

export interface NodeAction {
  effect: Effect;
  /** What the nodes do, in words that complete the sentence "The nodes …". */
  text: string;
  /** Undefined where no policy covers the part. */
  policy?: 'default' | 'cluster';
}

export interface DisruptionPolicy {
  /** `drains` says whether the operator's own test of registries.conf asks for a drain. */
  actionFor(part: NodePart, drains?: boolean): NodeAction;
  /** Whether the cluster's release supports custom policies. */
  isConfigurable: boolean;
}

const REBOOT: NodeAction = { effect: 'nodes-reboot', text: 'drain and reboot in turn' };
const CRIO = { serviceName: 'crio.service' };
const RELOAD_CRIO = [{ type: 'Reload', reload: CRIO }];
const NETWORK_SERVICE = /^(?:NetworkManager|nmstate|openvswitch|ovs)/;

const DEFAULT_FILES: [path: string, actions: JsonObject[], since?: Feature][] = [
  [NODE_FILES.pullSecret, []],
  [NODE_FILES.imagePolicy, RELOAD_CRIO],
  [NODE_FILES.registries, [{ type: 'Special' }]],
  [NODE_FILES.trustBundle, [{ type: 'Restart', restart: CRIO }]],
  ['/etc/crio/policies', RELOAD_CRIO, 'crioPoliciesReload'],
];

function stepsOf(action: JsonObject, drains: boolean): [Effect, string][] {
  const service = textAt(action, 'restart', 'serviceName') ?? textAt(action, 'reload', 'serviceName') ?? 'a service';
  switch (action.type) {
    case 'None':
      return [];
    case 'DaemonReload':
      return [['none', 'reload systemd']];
    case 'Reload':
      return [['none', `reload ${service}`]];
    case 'Restart':
      return [[NETWORK_SERVICE.test(service) ? 'nodes-network' : 'pods-restart', `restart ${service}`]];
    case 'Drain':
      return [['nodes-drain', 'drain in turn']];
    case 'Special':
      return [...(drains ? [{ type: 'Drain' }] : []), ...RELOAD_CRIO].flatMap((each) => stepsOf(each, drains));
    default:
      return [[REBOOT.effect, REBOOT.text]];
  }
}

/** `configuration` is the cluster's MachineConfiguration, if it is known to have one. */
export function disruptionPolicy(configuration: unknown, target: ReleaseAndGates): DisruptionPolicy {
  const isStable = hasFeature(target, 'nodeDisruptionPolicies');
  const isPreview = !isStable && target.featureSet === 'TechPreviewNoUpgrade';
  const own = isStable || isPreview ? objectAt(configuration, 'spec', 'nodeDisruptionPolicy') : undefined;
  const defaults = DEFAULT_FILES.filter(([, , since]) => !since || hasFeature(target, since))
    // The Technology Preview's defaults lack the trust bundle.
    .filter(([path]) => !isPreview || path !== NODE_FILES.trustBundle);
  const files = [
    ...objectsAt(own, 'files').map((entry) => ({ path: textAt(entry, 'path') ?? '', entry, isOwn: true })),
    ...defaults.map(([path, actions]) => ({ path, entry: { actions }, isOwn: false })),
  ].sort((a, b) => b.path.length - a.path.length);

  function entryFor({ type, name }: NodePart): { entry: unknown; isOwn: boolean } | undefined {
    // Writing this file is how one asks for a reboot, so no policy covers it.
    if (name === '/run/machine-config-daemon-force') return undefined;
    if (type === 'file') {
      const holds = (folder: string): boolean => isStable && name.startsWith(folder.replace(/\/?$/, '/'));
      return files.find(({ path }) => path === name || (path !== '' && holds(path)));
    }
    if (type === 'ssh') return { entry: own?.sshkey, isOwn: objectsAt(own, 'sshkey', 'actions').length > 0 };
    const unit = type === 'unit' && objectsAt(own, 'units').find((entry) => entry.name === name);
    return unit ? { entry: unit, isOwn: true } : undefined;
  }

  return {
    isConfigurable: isStable,
    actionFor(part, drains = true) {
      const found = entryFor(part);
      if (!found) return REBOOT;
      const steps = objectsAt(found.entry, 'actions').flatMap((action) => stepsOf(action, drains));
      const effect = worstEffect(steps.map(([each]) => each));
      const text = effect === REBOOT.effect ? REBOOT.text : steps.map(([, each]) => each).join(' and ');
      return { effect, text: text || 'take it without any action', policy: found.isOwn ? 'cluster' : 'default' };
    },
  };
}
