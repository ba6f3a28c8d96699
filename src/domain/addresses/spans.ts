export { cidrsOf } from './cidr.ts'; // MOVED
export { without } from './cidr.ts'; // MOVED
export { inAddressOrder } from './cidr.ts'; // MOVED
export { parseSpans } from './cidr.ts'; // MOVED
export { blocksOf } from './cidr.ts'; // MOVED
