export { tidyHistory } from './operations.ts'; // MOVED
