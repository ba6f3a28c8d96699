export { load } from '../backup.ts'; // MOVED
