export { findPatchedDocuments } from './cluster-rows.ts'; // MOVED
export { savePatchedDocuments } from './cluster-rows.ts'; // MOVED
