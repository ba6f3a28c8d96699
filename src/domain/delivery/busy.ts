export { busyWait } from './conditions.ts'; // MOVED
export { type BusyReason } from './conditions.ts'; // MOVED
