export { settleRestore } from './operations.ts'; // MOVED
