export { applies } from './policy.ts'; // MOVED
export { selectionOf } from '../profiles/catalog.ts'; // MOVED
