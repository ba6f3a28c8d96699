export * from './request.ts'; // MOVED
