// The objects that the machine-config operator reads beside MachineConfigs. What a change to one of them does depends on
// what they all hold, so every agent reports them, whoever manages them. None can hold a secret.
import type { Ref } from '../cluster/kinds.ts';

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

export const NODE_INPUTS: readonly Ref[] = [
  MACHINE_CONFIGURATION,
  input(CONFIG, 'Image', 'images', 'cluster'),
  input(CONFIG, 'APIServer', 'apiservers', 'cluster'),
  input(CONFIG, 'ImageDigestMirrorSet', 'imagedigestmirrorsets'),
  input(CONFIG, 'ImageTagMirrorSet', 'imagetagmirrorsets'),
  input('operator.openshift.io/v1alpha1', 'ImageContentSourcePolicy', 'imagecontentsourcepolicies'),
];
