export { assignSchemas } from './reports.ts'; // MOVED
export { findSchemaDigests } from './reports.ts'; // MOVED
export { findSchemas } from './reports.ts'; // MOVED
export { insertSchemas } from './reports.ts'; // MOVED
export { pruneSchemas } from './reports.ts'; // MOVED
