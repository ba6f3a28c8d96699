export { bearerOf } from '../request.ts'; // MOVED
