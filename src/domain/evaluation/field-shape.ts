export * from './document-schema.ts'; // MOVED
