export { MAX_UNCLAIMED } from '../addresses.ts'; // MOVED
export { announcedRanges } from '../addresses.ts'; // MOVED
