export * from './identity.ts'; // MOVED
