/**
 * @typedef {object} Setup
 * @property {'default' | 'tuned'} name
 * @property {Record<string, string | number | boolean>} settings By `section.key`, beside those that both have.
 * @property {number} loop The scheduler's sleep between idle loops, in milliseconds.
 */

/** @type {Setup[]} */
export const SETUPS = [
  { name: 'default', settings: {}, loop: 1000 },
  {
    name: 'tuned',
    loop: 50,
    settings: {
      'scheduler.scheduler_idle_sleep_time': 0.05,
      'scheduler.max_dagruns_to_create_per_loop': 100,
      'scheduler.max_dagruns_per_loop_to_schedule': 100,
      'api.workers': 2,
      'dag_processor.min_file_process_interval': 3600,
      'database.sql_alchemy_pool_size': 16,
      'database.sql_alchemy_pool_pre_ping': false,
      'logging.logging_level': 'WARNING',
    },
  },
];
