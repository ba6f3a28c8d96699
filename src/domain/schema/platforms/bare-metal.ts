import { machineNetworks, nodeDNSIP, onPremisesSpec, onPremisesStatus } from './on-premises.ts';

export const bareMetalSpec = onPremisesSpec();
export const bareMetalStatus = onPremisesStatus({ machineNetworks, nodeDNSIP });
