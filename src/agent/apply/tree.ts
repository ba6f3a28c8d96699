export * from './fields.ts'; // MOVED
