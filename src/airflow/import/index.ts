export { Airflow } from '../client/airflow.js';
export { airflowFailureOf } from '../client/errors.js';
export { writeDefinitions } from './file/write.js';
export { readAirflow } from './read.js';
export { translate } from './translate.js';
