export * from './write.ts'; // MOVED
