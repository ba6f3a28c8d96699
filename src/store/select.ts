export { prebuilt } from './statements.ts'; // MOVED
