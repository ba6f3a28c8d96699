export { checkReady } from './operations.ts'; // MOVED
export { countOpenRollouts } from './operations.ts'; // MOVED
export { countPoolsLeftPaused } from './operations.ts'; // MOVED
export { countRecentRollbacks } from './operations.ts'; // MOVED
