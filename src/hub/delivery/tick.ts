export { tick } from './step.ts'; // MOVED
