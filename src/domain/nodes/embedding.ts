export { embeddingFault } from './files.ts'; // MOVED
