export { withPlainObjects } from './entries.ts'; // MOVED
export { itemsOfList } from './entries.ts'; // MOVED
