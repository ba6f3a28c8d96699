export { bytesOfDataUrl } from './files.ts'; // MOVED
export { textOfFile } from './files.ts'; // MOVED
