export { hostFinding } from './fault.ts'; // MOVED
