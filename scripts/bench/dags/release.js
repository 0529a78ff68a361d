export { dags as chain } from './chain.js';
export { dags as fanOut } from './fan-out.js';
export { dags as latency } from './latency.js';
export { dags as taskChain } from './task-chain.js';
export { consumer as throughput } from './throughput.js';
