export { findPatchedDocuments } from './clusters.ts'; // MOVED
export { savePatchedDocuments } from './clusters.ts'; // MOVED
