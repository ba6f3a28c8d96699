export { damaged } from '../backup.ts'; // MOVED
export { notABackup } from '../backup.ts'; // MOVED
export { readHeader } from '../backup.ts'; // MOVED
export { type Contents } from '../backup.ts'; // MOVED
