export * from './review.ts'; // MOVED
