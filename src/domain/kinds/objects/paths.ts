export { liesIn } from './declaration.ts'; // MOVED
export { withoutPath } from './declaration.ts'; // MOVED
