export { asRange } from './cidr.ts'; // MOVED
export { canonical } from './cidr.ts'; // MOVED
export { NEVER_ALLOCATED } from './blocks.ts'; // MOVED
export { nextFreeBlock } from './blocks.ts'; // MOVED
export { parseRanges } from './cidr.ts'; // MOVED
export { usedAddresses } from './blocks.ts'; // MOVED
