export * from '../from-openapi.ts'; // MOVED
