export { secondsAfter } from './clock.ts'; // MOVED
