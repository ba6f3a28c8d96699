import { optional } from '../engine/define.ts';
import { text } from '../values.ts';
import { machineNetworks, nodeDNSIP, onPremisesSpec, onPremisesStatus } from './on-premises.ts';

export const openStackSpec = onPremisesSpec();

export const openStackStatus = onPremisesStatus({
  cloudName: optional(text, "The cloud's name in clouds.yaml."),
  machineNetworks,
  nodeDNSIP,
});
