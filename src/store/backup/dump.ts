export { dump } from '../backup.ts'; // MOVED
