export { getDisruptions } from './calendar.ts'; // MOVED
