export { canRevert } from './candidate.ts'; // MOVED
export { revertWarnings } from './candidate.ts'; // MOVED
