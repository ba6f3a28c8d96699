export { getRelated } from './read.ts'; // MOVED
