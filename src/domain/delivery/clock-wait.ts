export { clockWait } from './clock.ts'; // MOVED
