export { NAMES } from './statements.ts'; // MOVED
export { inBatches } from './statements.ts'; // MOVED
export { insertRows } from './statements.ts'; // MOVED
export { isOneOf } from './statements.ts'; // MOVED
export { nameList } from './statements.ts'; // MOVED
export { updateRows } from './statements.ts'; // MOVED
export { withSavepoint } from './statements.ts'; // MOVED
