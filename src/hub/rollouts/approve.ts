export { approveRollout } from './control.ts'; // MOVED
