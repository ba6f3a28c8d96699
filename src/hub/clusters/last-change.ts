export { findLastChange } from './edit.ts'; // MOVED
