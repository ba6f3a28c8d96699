export { goesBack } from './summary.ts'; // MOVED
export { stageOfMember } from './summary.ts'; // MOVED
