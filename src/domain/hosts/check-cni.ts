export { checkCniConfig } from './cni.ts'; // MOVED
