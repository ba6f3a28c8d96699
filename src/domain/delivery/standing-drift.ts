export { driftToUndo } from './drift.ts'; // MOVED
export { withRepairs } from './drift.ts'; // MOVED
