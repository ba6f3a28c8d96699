import { nodeDNSIP, onPremisesStatus } from './on-premises.ts';

export const oVirtStatus = onPremisesStatus({ nodeDNSIP }, { addressesAreSets: true });
