export { clusterAddresses } from '../addresses.ts'; // MOVED
