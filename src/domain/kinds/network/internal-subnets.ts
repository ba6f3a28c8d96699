export * from './subnets.ts'; // MOVED
