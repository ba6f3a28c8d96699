export { DESIRED_STATE } from './nmstate.ts'; // MOVED
